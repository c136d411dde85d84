"""The text, tokenizers and switches that follow a visitor from page to page.

The text and tokenizers are plain session values, not widget keys, so any page or callback may set
them.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import streamlit as st

from tokcore import limits
from tokcore.loading.catalogue import default_tokenizers
from tokcore.ui import tab
from tokcore.ui.visitor import UPLOAD_PREFIX

_FIRST_TEXT = """Tokenizers split text in surprising ways: 1234567, naïve, 🦊.
Le même texte ne coûte pas le même prix dans chaque langue.
同じ文でも、言語によってトークン数は変わります。
एक ही वाक्य की लागत हर भाषा में अलग होती है।

def greet(name):
    return f"Hello, {name}!\""""


def start() -> None:
    """Set up a new visitor, and follow `?tokenizer=NAME`, which may repeat."""
    if "text" not in st.session_state:
        set_text(_FIRST_TEXT)
        set_tokenizers(default_tokenizers())
    linked = [name for name in st.query_params.get_all("tokenizer") if name.strip()]
    if linked != st.session_state.get("linked_tokenizers"):
        st.session_state.linked_tokenizers = linked
        if len(linked) > 1:
            _choose_many(linked)
        if linked:
            _choose_one(linked[0])
    choices = {"tokenizer": tokenizer(), "tokenizers": tokenizers(), "switches": _switches_set()}
    tab.keep("choices", choices, _restore)


def _restore(kept: object) -> None:
    """Bring back what was chosen before a reload. A link that was just opened has the last word."""
    match kept:
        case {"tokenizer": str(one), "tokenizers": [*many], "switches": {**switches}}:
            if not st.session_state.get("linked_switches"):
                _set_switches(switches)
            if not st.session_state.get("linked_tokenizers"):
                many = [name for name in map(str, many) if not name.startswith(UPLOAD_PREFIX)]
                _choose_many(many or default_tokenizers())
                if not one.startswith(UPLOAD_PREFIX):
                    st.session_state.tokenizer = one


def text() -> str:
    return str(st.session_state.text)


def is_first_text() -> bool:
    return text() == _FIRST_TEXT


def set_text(value: str) -> None:
    st.session_state.text = value


def tokenizer() -> str:
    """Return the name that pages with one tokenizer use."""
    return str(st.session_state.tokenizer)


def tokenizers() -> list[str]:
    """Return the names that pages with several use."""
    return list(st.session_state.tokenizers)


def left_out() -> list[str]:
    """Return the names that were last asked for, but were past the limit."""
    return list(st.session_state.left_out)


def set_tokenizer(name: str) -> None:
    _choose_one(name)
    _unlink()


def set_tokenizers(names: Sequence[str]) -> None:
    _choose_many(names)
    _unlink()


def _choose_one(name: str) -> None:
    st.session_state.tokenizer = name
    if name not in tokenizers() and len(tokenizers()) < limits.TOKENIZERS.value:
        _choose_many([name, *tokenizers()])


def _choose_many(names: Sequence[str]) -> None:
    asked, most = list(dict.fromkeys(names)), limits.TOKENIZERS.value
    names = st.session_state.tokenizers = asked[:most]
    st.session_state.left_out = asked[most:]
    if names and st.session_state.get("tokenizer") not in names:
        st.session_state.tokenizer = names[0]


def _unlink() -> None:
    """Take the tokenizers out of the URL, since the visitor has now chosen others."""
    if st.session_state.get("linked_tokenizers"):
        st.query_params.pop("tokenizer", None)


class Switches(NamedTuple):
    whitespace: bool = False
    add_special: bool = False
    parse_special: bool = True


_SWITCH_LABELS = {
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


def show_switches(whitespace: bool = True) -> Switches:
    """Draw the switches, and return how they are set."""
    values = {}
    for name, default in Switches()._asdict().items():
        if whitespace or name != "whitespace":
            label, meaning = _SWITCH_LABELS[name]
            key = f"switch_{name}"
            values[name] = st.toggle(label, default, key, meaning, persist_state="session")
    return Switches(**values)


def follow_switches(link: Mapping[str, object]) -> None:
    """Set the switches that a shared link names."""
    st.session_state.linked_switches = True
    _set_switches({name: value == "1" for name, value in link.items()})


def _set_switches(values: Mapping[Any, object]) -> None:
    for name in values.keys() & _SWITCH_LABELS:
        st.session_state[f"switch_{name}"] = bool(values[name])


def _switches_set() -> dict[str, bool]:
    defaults = Switches()._asdict().items()
    return {name: st.session_state.get(f"switch_{name}", default) for name, default in defaults}
