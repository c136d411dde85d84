"""What a name means, and whether this caller may have it."""

from dataclasses import replace
from pathlib import Path
from stat import S_ISREG

from tokcore.backends.config import TEMPLATE_FOLDER, is_config
from tokcore.backends.tiktoken import openai
from tokcore.errors import LoadError
from tokcore.loading import closed_models, embedded, names, ollama
from tokcore.loading.access import Access
from tokcore.loading.catalogue import Entry, catalogue
from tokcore.loading.formats import companions, gguf, tokenizer_files, vocabulary_files
from tokcore.loading.names import Name
from tokcore.loading.source import Source, check_size, content_hash, size_of
from tokcore.wording import function


def locate(typed: str, access: Access) -> Source:
    name = names.parse(typed)
    entry = catalogue().entries.get(name.target)
    if entry is None:
        return _locate(typed, name, access, may_be_local=True)
    # The catalogue is the operator's, so its entries may use the server's files and hub login.
    meant = names.parse(entry.source or entry.name)
    final = Name(meant.target, name.auto or meant.auto, name.pattern or meant.pattern)
    source = _locate(typed, final, replace(access, trusted=True), may_be_local=entry.by_operator)
    return replace(source, vouched=name.pattern is None)


def _locate(typed: str, name: Name, access: Access, may_be_local: bool) -> Source:
    target = name.target
    if target.lower() in embedded.PACKAGES:
        if name.auto:
            raise LoadError(f"auto: is for hub repos and folders. Name {target} without it.")
        return embedded.locate(target.lower(), typed)
    if target.lower().startswith(ollama.PREFIX):
        blob, notes = ollama.find(target[len(ollama.PREFIX) :].strip(), access)
        return replace(_locate_path(typed, name, access, blob), notes=notes)
    if names.is_path(target):
        return _locate_path(typed, name, access)
    encoding = None if name.auto else openai.encoding_name(target.lower())
    hub_name = names.hub_name(target)
    if may_be_local and _is_local(target, access):
        source = _locate_path(typed, name, access)
        note = f"Read from the local path {target}, which hides any other tokenizer of that name."
        return replace(source, notes=(note, *source.notes)) if encoding or hub_name else source
    if encoding:
        return Source(typed, "openai", encoding, openai.VERSION, vouched=True)
    if entry := closed_models.counted_by(target):
        return _locate_for_closed_model(typed, entry, access)
    if hub_name is None:
        raise LoadError(
            f"{target} was not found: it is no known name, hub repo or path. "
            "Write a repo as owner/name and a path as ./name, or choose from the catalogue"
            + function("catalogue")
            + ".",
            "not-found",
        )
    from tokcore.loading import hub  # imports the HTTP client, which other names do not need

    return hub.locate(typed, name, hub_name, access)


def is_name(typed: str, access: Access) -> bool:
    """Return whether it is a name as it stands. The hub is not asked about a bare word."""
    is_spelled_out = any(sign in typed for sign in "/:#") or names.is_path(typed)
    return is_spelled_out or bool(openai.encoding_name(typed.lower())) or _is_local(typed, access)


def _locate_for_closed_model(typed: str, entry: Entry, access: Access) -> Source:
    """It gets the vocabulary alone: the open model's chat template and window are not its own."""
    try:
        source = locate(entry.name, access)
    except LoadError as error:
        raise LoadError(f"{typed} is counted with {entry.name}. {error}", error.reason) from None
    files = {name: file for name, file in source.files.items() if not is_config(name)}
    note = f"Its text is counted with the tokenizer of {entry.name}. Its chat format is not public."
    return replace(source, name=typed, files=files, notes=(*source.notes, note))


def _is_local(target: str, access: Access) -> bool:
    """Whether a name that could be a hub repo is a file, or a folder with a tokenizer, here."""
    try:
        path = access.path(target)
        return path.is_file() or bool(vocabulary_files([file.name for file in path.iterdir()]))
    except (LoadError, OSError):
        return False


def _locate_path(typed: str, name: Name, access: Access, path: Path | None = None) -> Source:
    """`path` is where the name leads, if that is not what it spells."""
    path = path or access.path(name.target)
    notes: tuple[str, ...] = ()
    try:
        if path.is_dir():
            inside = _contents(path)
            chosen = tokenizer_files(inside, name.target, name.auto)
            notes = gguf.choice_notes(chosen[0], inside, f"{typed.rstrip('/')}/")
        elif mine := companions(path.name):
            path.stat()
            path = path.parent
            beside = [file for file in _contents(path) if file in mine or is_config(file)]
            chosen = tokenizer_files(beside, name.target, name.auto)
        else:
            path, chosen = path.parent, [path.name]
        paths = {file: access.path(path / file) for file in chosen}
        if not all(S_ISREG(found.stat().st_mode) for found in paths.values()):
            raise LoadError(f"{name.target} is not an ordinary file. Name a tokenizer's file.")
        files = {file: gguf.without_weights(found, typed) for file, found in paths.items()}
        check_size(map(size_of, files.values()), name.target)
        revision = content_hash(files)
    except FileNotFoundError:
        raise LoadError(f"The path {typed} was not found. Check it.", "not-found") from None
    except OSError as error:
        raise LoadError(f"{typed} cannot be read: {error.strerror}. Check the path.") from None
    # Not the real path, which an operator's alias keeps from visitors.
    return Source(typed, "path", typed, revision, files, name.auto, name.pattern, notes)


def _contents(folder: Path) -> list[str]:
    files = [*folder.iterdir(), *folder.glob(f"{TEMPLATE_FOLDER}/*")]
    return [file.relative_to(folder).as_posix() for file in files]
