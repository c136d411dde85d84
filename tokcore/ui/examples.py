"""The menus of examples and presets."""

import random
import tomllib
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Literal, NamedTuple, TypeVar

import streamlit as st

from tokcore.loading import embedded
from tokcore.ui import state

T = TypeVar("T")


class MenuExample(NamedTuple):
    title: str
    text: str
    tokenizers: Sequence[str] = ()


_DATA = tomllib.loads((files("tokcore") / "data" / "examples.toml").read_text("utf-8"))
EXAMPLES = {
    page: [MenuExample(**entry) for entry in _DATA[page]] for page in ("tokenize", "compare")
}
PRESETS: dict[str, list[str]] = {"Embedded": embedded.installed(), **_DATA["presets"]}


def menu(page: Literal["tokenize", "compare"]) -> None:
    """Draw a page's examples, and a button that picks one at random."""
    examples = EXAMPLES[page]

    def use_any() -> None:
        _use(random.choice([example for example in examples if example.text != state.text()]))

    _menu("Examples", "lightbulb", {example.title: example for example in examples}, _use)
    st.button("Random", icon=":material/casino:", on_click=use_any)


def presets() -> None:
    """Draw the menu of ready-made sets of tokenizers."""
    _menu("Presets", "stacks", PRESETS, state.set_tokenizers)


def _use(example: MenuExample) -> None:
    state.set_text(example.text)
    if example.tokenizers:
        state.set_tokenizers(example.tokenizers)


def _menu(label: str, icon: str, options: Mapping[str, T], use: Callable[[T], None]) -> None:
    key = f"{label}_menu"
    st.menu_button(
        label,
        list(options),
        icon=f":material/{icon}:",
        key=key,
        on_click=lambda: use(options[st.session_state[key]]),
    )
