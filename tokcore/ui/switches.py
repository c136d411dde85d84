"""The switches that follow a visitor from page to page."""

from collections.abc import Mapping
from typing import NamedTuple

import streamlit as st


class Switches(NamedTuple):
    whitespace: bool = False
    add_special: bool = False
    parse_special: bool = True


_LABELS = {
    "whitespace": ("Show whitespace", "Mark spaces, tabs and line ends."),
    "add_special": (
        "Add special tokens",
        "Add the BOS, EOS or CLS tokens that the model expects. Ratios leave them out.",
    ),
    "parse_special": (
        "Parse special tokens",
        "Read a typed `<|endoftext|>` as its control token, not as ordinary characters.",
    ),
}


def show(whitespace: bool = True) -> Switches:
    values = {}
    for name, default in Switches()._asdict().items():
        if whitespace or name != "whitespace":
            label, meaning = _LABELS[name]
            key = f"switch_{name}"
            values[name] = st.toggle(label, default, key, meaning, persist_state="session")
    return Switches(**values)


def follow(link: Mapping[str, object]) -> None:
    for name in link.keys() & _LABELS:
        st.session_state[f"switch_{name}"] = link[name] == "1"
