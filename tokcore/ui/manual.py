"""The Docs page, which shows the files of `docs/`."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import quote

import streamlit as st

# The wheel has them beside the app, and a checkout at its top.
_PACKAGE = Path(__file__).parents[1]
_FOLDER = _PACKAGE / "_app/docs" if (_PACKAGE / "_app").exists() else _PACKAGE.parent / "docs"
_FIRST = "tokenize"
# Code comes first, so that nothing inside it is taken for a link or a sum.
_MARKUP = re.compile(r"(```.*?```|`[^`\n]*`)|(!?)\[([^]\n]*)\]\(([^)\s]*)\)|\$", re.DOTALL)


def show() -> None:
    """Draw the list of topics, and the chosen one."""
    texts = {path.stem: path.read_text("utf-8") for path in sorted(_FOLDER.glob("*.md"))}
    titles = {topic: text.partition("\n")[0].removeprefix("# ") for topic, text in texts.items()}
    listed = sorted(titles.values())
    topics, body = st.columns([1, 4], gap="large")
    first = listed.index(titles[_FIRST])
    chosen = topics.radio("Topic", listed, first, key="topic", bind="query-params")
    text = next(texts[topic] for topic, title in titles.items() if title == chosen)
    with body, st.container(width=900):
        st.markdown("#" + _MARKUP.sub(partial(_for_page, titles), text))


def _for_page(titles: dict[str, str], match: re.Match[str]) -> str:
    """Return a link as the page can follow it. It has no images, nor the checkout's files."""
    code, is_image, label, target = match.groups()
    if code or (target and target.startswith(("#", "https:"))):
        return match[0]
    if target is None:
        return r"\$"  # two of them would make a formula
    if topic := re.fullmatch(r"(\w+)\.md(#.*)?", target):
        return f"[{label}](docs?topic={quote(titles[topic[1]])}{topic[2] or ''})"
    return "" if is_image else label
