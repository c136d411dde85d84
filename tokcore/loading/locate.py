"""What a name means, and whether this caller may have it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath

from tokcore.backends import openai
from tokcore.backends.config import CONFIG_FILES
from tokcore.errors import LoadError
from tokcore.loading import embedded, names
from tokcore.loading.access import Access
from tokcore.loading.catalogue import catalogue
from tokcore.loading.files import check_size, tokenizer_files, vocabulary_files
from tokcore.loading.names import Name
from tokcore.loading.source import Source, content_hash


def locate(typed: str, access: Access) -> Source:
    name = names.parse(typed)
    entry = catalogue().entries.get(name.target)
    if entry and entry.by_operator:
        # The operator vouches for their entries, so these may use the server's files and login.
        access = replace(access, trusted=True)
        meant = names.parse(entry.source or entry.name)
        name = Name(meant.target, name.auto or meant.auto, name.pattern or meant.pattern)
    target = name.target
    if not name.auto:
        if target.lower() in embedded.PACKAGES:
            return embedded.locate(target.lower(), typed)
        if encoding := openai.encoding_name(target.lower()):
            if not (names.looks_like_path(target) or _is_local(target, access)):
                return Source(typed, "openai", encoding, openai.VERSION)
    elif target.lower() in embedded.PACKAGES:
        raise LoadError(f"auto: is for hub repos and folders. Name {target} without it.")
    packaged = entry is not None and not entry.by_operator
    hub_name = names.hub_name(target)
    if names.is_explicit_path(target) or (
        not hub_name and "://" not in target and _is_local(target, access)
    ):
        return _locate_path(typed, name, access)
    if not packaged and _is_local(target, access):
        source = _locate_path(typed, name, access)
        if names.looks_like_path(target):
            return source
        return replace(source, notes=(f"Read from the local path {target}, not from the hub.",))
    if names.looks_like_path(target) and not (hub_name and "huggingface.co" in target):
        return _locate_path(typed, name, access)
    if hub_name is None:
        raise LoadError(
            f"{target} was not found: it is no known name, hub repo or path. "
            "Write a repo as owner/name and a path as ./name; `tokcore list` shows the catalogue.",
            "not-found",
        )
    from tokcore.loading import hub  # imports the HTTP client, which other names do not need

    return hub.locate(typed, name, hub_name, access)


def _is_local(target: str, access: Access) -> bool:
    """Whether a name that could be a hub repo is a file, or a folder with a tokenizer, here."""
    try:
        path = access.path(target)
        return path.is_file() or bool(vocabulary_files([file.name for file in path.iterdir()]))
    except (LoadError, OSError):
        return False


def _locate_path(typed: str, name: Name, access: Access) -> Source:
    path = access.path(name.target)
    try:
        if path.is_dir():
            chosen = tokenizer_files(os.listdir(path), name.target, name.auto)  # noqa: PTH208
        elif path.name in ("vocab.json", "merges.txt", "vocab.txt"):
            # These are half a tokenizer; the rest lies beside them.
            mine = ["vocab.txt"] if path.name == "vocab.txt" else ["vocab.json", "merges.txt"]
            path.stat()
            path = path.parent
            beside = [file for file in (*mine, *CONFIG_FILES) if (path / file).is_file()]
            chosen = tokenizer_files(beside, name.target, name.auto)
        else:
            path, chosen = path.parent, [path.name]
        files = {file: access.path(path / file) for file in chosen}
        check_size((file.stat().st_size for file in files.values()), name.target)
        if not all(file.is_file() for file in files.values()):
            raise LoadError(f"{name.target} is not an ordinary file. Name a tokenizer's file.")
        revision = content_hash(files)
    except FileNotFoundError:
        raise LoadError(f"The path {typed} was not found. Check it.", "not-found") from None
    except OSError as error:
        raise LoadError(f"{typed} cannot be read: {error.strerror}. Check the path.") from None
    # Not the real path, which an operator's alias keeps from visitors.
    return Source(typed, "path", typed, revision, files, name.auto, name.pattern)


def locate_upload(
    name: str, uploads: Mapping[str, bytes], scope: str, pattern: str | None = None
) -> Source:
    """A visitor's files. `scope` identifies the visitor."""
    check_size(map(len, uploads.values()), "the upload")
    files = {PureWindowsPath(file).name.lower(): data for file, data in uploads.items()}
    others = [file for file in files if file not in CONFIG_FILES]
    if vocabulary_files(files) or len(others) != 1 or others[0] in ("vocab.json", "merges.txt"):
        files = {file: files[file] for file in tokenizer_files(files, "these files", auto=False)}
    return Source(
        name, "upload", "upload", content_hash(files), files, pattern=pattern, scope=scope
    )
