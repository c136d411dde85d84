"""A visitor's uploaded files: which of them belong together, and the source that they make."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

from tokcore import settings
from tokcore.backends.config import TEMPLATE_FILE, TEMPLATE_FOLDER, is_config
from tokcore.errors import LoadError
from tokcore.loading.formats import (
    FORMATS,
    companions,
    format_of,
    gguf,
    tokenizer_files,
    vocabulary_files,
)
from tokcore.loading.formats.format import JSON_START
from tokcore.loading.source import Source, check_size, content_hash, size_of

# What browsers and file managers add to the name of a second copy: "vocab (1).txt".
_COPY_MARK = re.compile(r"(?: ?\(\d+\)|[- ]\d{1,2}|(?: -)? copy)+(?=\.\w+$)")


class _Uploaded(NamedTuple):
    given: str
    name: str  # as a model's folder would have it
    copy: tuple[str, int]  # its mark, and how many came before it under the very same name
    data: bytes


def sort_uploads(uploads: Iterable[tuple[str, bytes]]) -> list[tuple[str, dict[str, bytes]]]:
    """Return a label and the files of each tokenizer among files that were uploaded together.

    A model's folder, which has its vocabulary in several formats, is one tokenizer.
    """
    files = _named(uploads)
    names = {file.name for file in files}
    vocabularies = _vocabularies(files)
    if not vocabularies:  # loading says what is missing
        return [(files[0].given, {file.name: file.data for file in files})]

    def beside(vocabulary: _Uploaded) -> dict[str, bytes]:
        wanted = (n for n in names if _is_setting(n) or n in companions(vocabulary.name))
        return {name: _copy_for(vocabulary, name, files).data for name in wanted}

    return [(each.given, beside(each) | {each.name: each.data}) for each in vocabularies]


def _named(uploads: Iterable[tuple[str, bytes]]) -> list[_Uploaded]:
    files, seen = [], Counter[str]()
    for given, data in uploads:
        lower = PureWindowsPath(given).name.lower()
        mark = "".join(_COPY_MARK.findall(lower))
        files.append(_Uploaded(given, _COPY_MARK.sub("", lower), (mark, seen[lower]), data))
        seen[lower] += 1
    return files


def _is_setting(name: str) -> bool:
    return is_config(name) or name.endswith(".jinja")


def _vocabularies(files: Sequence[_Uploaded]) -> list[_Uploaded]:
    """Return the files in the best format on offer, and those that are no part of a folder."""
    names = [file.name for file in files if not _is_setting(file.name)]
    usual = {name for each in FORMATS for layout in each.among(names) for name in layout}
    chosen = set()
    for alone in (False, True):  # a GGUF file beside a model's own is its conversion
        kinds = [each for each in FORMATS if each.self_contained == alone]
        for each in sorted(kinds, key=lambda each: each.preference):
            if firsts := {layout[0] for layout in each.among(names)}:
                chosen |= firsts
                break
    others = set(names) - usual
    return [f for f in files if f.name in chosen or (f.name in others and _holds_vocabulary(f))]


def _holds_vocabulary(file: _Uploaded) -> bool:
    if companions(file.name) or (JSON_START.match(file.data) and b'"vocab"' not in file.data):
        return False
    try:
        return bool(format_of(file.name, file.data))
    except LoadError:
        return False


def _copy_for(vocabulary: _Uploaded, name: str, files: Sequence[_Uploaded]) -> _Uploaded:
    """Of several files of one name, return the copy that is marked as the vocabulary is."""
    copies = [file for file in files if file.name == name]
    return min(copies, key=lambda file: (file.copy != vocabulary.copy, file.copy))


def locate_upload(
    name: str, uploads: Mapping[str, bytes], scope: str, pattern: str | None = None
) -> Source:
    """Return the source of one tokenizer's files. `scope` identifies the visitor."""
    if not settings.uploads_allowed():
        raise LoadError("This server takes no uploads. Choose from the catalogue.", "forbidden")
    files = {
        PureWindowsPath(file).name.lower(): gguf.without_weights(data, file)
        for file, data in uploads.items()
    }
    if TEMPLATE_FILE in files:  # uploads have no folders, so other templates come beside it
        named = [file for file in files if file.endswith(".jinja") and file != TEMPLATE_FILE]
        files |= {f"{TEMPLATE_FOLDER}/{file}": files.pop(file) for file in named}
    check_size(map(size_of, files.values()), "the upload")
    others = [file for file in files if not is_config(file)]
    if vocabulary_files(files) or len(others) != 1 or companions(others[0]):
        files = {file: files[file] for file in tokenizer_files(files, "these files", auto=False)}
    return Source(
        name, "upload", "upload", content_hash(files), files, pattern=pattern, scope=scope
    )
