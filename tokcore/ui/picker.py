"""The tokenizer picker of every page: the catalogue, any typed name, or uploaded files."""

from collections.abc import Callable, Sequence

import streamlit as st

from tokcore import limits, settings
from tokcore.backends.base import Tokenizer
from tokcore.charts.colours import colours
from tokcore.errors import LoadError, TokcoreError
from tokcore.loading import embedded, ollama
from tokcore.loading.catalogue import catalogue
from tokcore.loading.formats.rank_file import PATTERN_NAMES
from tokcore.loading.locate import is_name
from tokcore.text import counted, listed
from tokcore.ui import state, visitor, widgets
from tokcore.wording import about

_PLACEHOLDER = "Search, or type a name"


def paths_allowed() -> bool:
    return bool(visitor.access().trusted or settings.data_folders())


def pick_one() -> Tokenizer | None:
    """The chosen tokenizer; None, with the reason shown, if it does not load."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = select("Tokenizer", state.tokenizer(), state.set_tokenizer, "pick_one")
        _own_tokenizer(_use_uploads)
    return next(iter(load([name])), None)


def pick_many() -> list[Tokenizer]:
    """The chosen tokenizers that load. Each of the others says why it does not."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = select_many("Tokenizers", "pick_many")
        _own_tokenizer(lambda new: state.set_tokenizers([*state.tokenizers(), *new]))
    if left_out := state.left_out():
        widgets.note(
            f"There was no room for {listed(left_out)}: a page takes {limits.TOKENIZERS.value} "
            "tokenizers. Remove another, and then choose it."
        )
    if not names:
        widgets.note("Choose at least one tokenizer.")
    return load(names)


def _use_uploads(names: list[str]) -> None:
    for name in reversed(names):
        state.set_tokenizer(name)


def select_many(label: str, key: str) -> list[str]:
    """A box for the visitor's tokenizers."""
    names = st.session_state[key] = state.tokenizers()
    st.multiselect(
        label,
        _options(names),
        format_func=_labeller(),
        key=key,
        on_change=lambda: state.set_tokenizers([_meant(n, names) for n in st.session_state[key]]),
        max_selections=limits.TOKENIZERS.value,
        accept_new_options=True,
        select_all=False,
        wrap=True,
        placeholder=_PLACEHOLDER,
        help=_help(),
    )
    st.html(_chip_colours(names, key))
    return names


def _chip_colours(names: Sequence[str], key: str) -> str:
    """Return a style that gives each chip the colour that its tokenizer has in the charts."""
    chips = f".st-key-{key} [data-tag]"
    rules = (
        f'{chips}[data-tag-index="{number}"] {{ --colour: {colour}; }}'
        for number, colour in enumerate(colours(names).values())
    )
    return f"<style>{''.join(rules)}</style>"


def select(label: str, name: str, on_pick: Callable[[str], None], key: str) -> str:
    """A box for one name, whose value the caller keeps."""
    st.session_state[key] = name
    labelled = _labeller()
    st.selectbox(
        label,
        _options([name]),
        # Streamlit empties the box when typing goes on past the chosen label, as from `gpt2` to
        # `gpt2-medium`. No name goes on past a final space.
        format_func=lambda option: f"{labelled(option)} " if option == name else labelled(option),
        key=key,
        on_change=lambda: on_pick(_meant(st.session_state[key] or name, [name])),
        accept_new_options=True,
        placeholder=_PLACEHOLDER,
        help=_help(),
    )
    return name


def load(names: Sequence[str], key: str = "picker") -> list[Tokenizer]:
    """Load names, and show their notes and failures."""
    loaded = []
    with st.container():  # one slot however many messages, so that what follows keeps its place
        if new := [name for name in names if visitor.is_new(name)]:
            with st.spinner(f"Loading {counted(len(new), 'tokenizer')}…", show_time=True):
                visitor.prepare(new)
        for name in names:
            try:
                loaded.append(visitor.load(name))
            except TokcoreError as error:
                _failure(name, error, key)
            else:
                for note in loaded[-1].info.notes:
                    widgets.note(f"{name}: {note}")
    return loaded


def _help() -> str:
    kinds = ["a Hugging Face name (`owner/name`)", "a hub URL"]
    if paths_allowed():
        kinds.append("the path of a model's folder or GGUF file")
    if visitor.access().trusted:
        kinds.append("an Ollama model (`ollama:llama3.2`)")
    return f"Search the catalogue, or type {', '.join(kinds)} or a model's name, and press Enter."


def _options(chosen: Sequence[str]) -> list[str]:
    local = ollama.installed() if visitor.access().trusted else {}
    own = [*visitor.uploads(), *(ollama.PREFIX + name for name in local)]
    known = catalogue()
    return list(dict.fromkeys([*own, *known.entries, *known.models, *chosen]))


def _meant(typed: str, chosen: Sequence[str]) -> str:
    """Return the one option that a search found, or else what was typed, as a name of its own."""
    options, labelled, typed = _options(chosen), _labeller(), typed.strip()
    found = [option for option in options if typed.lower() in labelled(option).lower()]
    if typed in options or len(found) != 1 or is_name(typed, visitor.access()):
        return typed or chosen[0]
    return found[0]


def _labeller() -> Callable[[str], str]:
    """Search goes by label, so a label adds the family where the name does not say it."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    labels = {
        entry.name: f"{entry.name} · {entry.family}"
        for entry in catalogue()
        if entry.family
        and entry.name not in embedded.PACKAGES
        and not any(letters(w) in letters(entry.name) for w in entry.family.split())
    }
    return lambda name: labels.get(name, name)


def _failure(name: str, error: TokcoreError, key: str) -> None:
    text = about(name, str(error))
    if isinstance(error, LoadError) and error.reason == "gated":
        text += " Here, paste a token under “Your own”."
    with st.container(border=True, gap="xsmall"):
        widgets.message("Not loaded", text, "red")
        st.button("Try again", key=f"{key}_retry_{name}", on_click=visitor.forget, args=(name,))


def _own_tokenizer(on_add: Callable[[list[str]], None]) -> None:
    if not (settings.uploads_allowed() or settings.hub_allowed()):
        return
    # After an upload, new keys close this and empty its box of files.
    with st.popover("Your own", icon=":material/upload:", key=f"own_{len(visitor.uploads())}"):
        if paths_allowed():
            st.caption(
                "For a folder or GGUF file on this machine, type its path in the picker instead."
            )
        if settings.uploads_allowed():
            _upload(on_add)
        if settings.hub_allowed():
            st.text_input(
                "Hugging Face token",
                type="password",
                key="hub_token",
                persist_state="session",
                autocomplete="off",
                on_change=lambda: visitor.set_hub_token(st.session_state.hub_token),
                help="For gated and private repos. It serves you alone, and goes when you leave.",
            )


def _upload(on_add: Callable[[list[str]], None]) -> None:
    files = st.file_uploader(
        "Tokenizer files",
        accept_multiple_files=True,
        max_upload_size=limits.TOKENIZER_MB.value,
        key=f"tokenizer_files_{len(visitor.uploads())}",
        help="A `tokenizer.json`, SentencePiece model, rank file, `tekken.json`, `vocab.txt`, "
        "`vocab.json` with `merges.txt`, or a GGUF file. Several tokenizers can come at once.",
    )
    st.caption(
        "For a chat model, add `tokenizer_config.json`, `generation_config.json` and any "
        "`chat_template.jinja`. Of a GGUF file, the start is enough:"
    )
    st.code("head -c 30000000 model.gguf > start.gguf", "bash", wrap_lines=True)
    pattern = st.selectbox(
        "Split pattern",
        PATTERN_NAMES,
        index=None,
        accept_new_options=True,
        placeholder="Only for an unknown rank file",
        help="Choose one, or type `regex:` and your own.",
    )
    if st.button("Add tokenizer", type="primary", disabled=not files) and files:
        with widgets.contained():
            with st.spinner("Checking the files…"):
                on_add(visitor.add_uploads([(f.name, f.getvalue()) for f in files], pattern))
            st.rerun()
