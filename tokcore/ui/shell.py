"""What surrounds every page: its settings, the navigation and a last resort for errors."""

from contextvars import ContextVar
from importlib.resources import files
from pathlib import Path

import streamlit as st

from tokcore.errors import TokcoreError
from tokcore.ui import housekeeping, state, widgets

# File stem (which is also the URL path), icon and tooltip. The first is the home page.
_PAGES = [
    ("tokenize", "text_fields", "See how one tokenizer splits a text, or turn ids back into text."),
    ("compare", "compare_arrows", "See where several tokenizers differ on one text."),
    ("corpus", "bar_chart", "Find the best tokenizer for your files."),
    ("vocabulary", "search", "Browse and search every token."),
    ("extend", "library_add", "Learn a vocabulary for your text, or add words."),
    ("chat", "forum", "See exactly what a chat model receives."),
    ("audit", "fact_check", "Find the broken rows of a training set."),
    ("docs", "menu_book", "Read the manual."),
]

# Not a Material icon, which the browser would fetch from Google.
_ICON, _LOGO = ((files("tokcore") / "data" / name).read_text() for name in ("icon.svg", "logo.svg"))

_running = ContextVar("running", default=False)


def run() -> None:
    """Draw the navigation, and run the page that is open."""
    st.set_page_config(layout="wide", page_icon=_ICON)
    pages = [
        st.Page(
            f"pages/{stem}.py",
            title=stem.capitalize(),
            icon=f":material/{icon}:",
            help=tooltip,
            default=number == 0,
        )
        for number, (stem, icon, tooltip) in enumerate(_PAGES)
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · tokcore")
    st.logo(_LOGO)
    st.html(Path(__file__).with_name("shell.css"))
    running = _running.set(True)
    try:
        housekeeping.before_page(page.url_path)
        state.start()
        page.run()
    except TokcoreError as error:
        widgets.problem(error)
    finally:
        _running.reset(running)


def enter() -> None:
    """Run the shell if it was skipped, as by a deep link that is a server's first request.

    Every page calls this first.
    """
    if not _running.get():
        run()
        st.stop()
