"""The widgets for prices and a monthly volume. Their values can be read before they are drawn."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import streamlit as st

from tokcore.backends.info import Info
from tokcore.counting.prices import GivenPrice, parse_price, price_of
from tokcore.errors import TokcoreError
from tokcore.table import MONEY
from tokcore.ui import widgets


def given(names: Iterable[str]) -> dict[str, GivenPrice]:
    """Return the prices that the visitor has typed, but for those that `edit` finds fault with."""
    prices = {}
    for name in names:
        with suppress(TokcoreError):
            prices[name] = parse_price(st.session_state.get(_key(name), ""))
    return prices


def volume() -> int | None:
    return st.session_state.get("price_volume")


def _key(name: str) -> str:
    return f"price_of_{name}"


def edit(infos: Sequence[Info], unit: str = "Documents", outputs: bool = False) -> None:
    """Draw a box for each tokenizer's price, and one for how many of `unit` a month has.

    With `outputs`, the boxes speak of the price of output tokens too.
    """
    sides = "input/output tokens, as in 2.50/10" if outputs else "input tokens"
    st.caption(f"US dollars for a million {sides}. Type over a list price to use your own.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for number, info in enumerate(infos, 1):
            placeholder = "Price"
            if price := price_of(info):
                shown = (price.input, price.output) if outputs else (price.input,)
                placeholder = f"{'/'.join(map(MONEY.write, shown))} (list price)"
            with st.container(width=230, gap="xxsmall"):
                st.text(info.name)  # a label would be read as Markdown
                # Not a box for numbers, from which a browser drops the comma of 2,50.
                st.text_input(
                    f"Price for tokenizer {number}",
                    placeholder=placeholder,
                    key=_key(info.name),
                    persist_state="session",
                    label_visibility="collapsed",
                )
        st.number_input(
            f"{unit} a month",
            min_value=1,
            max_value=10**15,
            value=None,
            step=1000,
            key="price_volume",
            persist_state="session",
            help="Scales this sample to a month's bill.",
            width=230,
        )
    for info in infos:
        if typed := st.session_state[_key(info.name)].strip():
            with widgets.contained():
                parse_price(typed)
