"""The grammar of tokenizer names. Nothing here touches a disk or the network."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from tokcore.errors import LoadError
from tokcore.loading.formats import ENDINGS
from tokcore.wording import function

_LONGEST_NAME = 2_000

_PART = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}"
_HUB_NAME = re.compile(
    rf"(?P<repo>{_PART}(?:/{_PART})?)(?:@(?P<revision>[^:@]+))?(?::(?P<file>[^:@]+))?"
    r"(?:@(?P<late_revision>[^:@]+))?"
)
_HUB_URL = re.compile(
    rf"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/(?P<repo>{_PART}"
    rf"(?:/(?!(?:tree|blob|resolve|raw|commit)/){_PART})?)"
    r"(?:/(?:tree|commit|(?P<is_file>blob|resolve|raw))/(?P<revision>refs/[^/]+/[^/?#]+|[^/?#]+)"
    r"(?:/(?P<file>[^?#]+?))?)?/?(?:[?#].*)?",
    re.IGNORECASE,
)
_INNER_PATH = re.compile(r"[\w+=, -][\w.+=, -]*(?:/[\w+=, -][\w.+=, -]*)*")


class Name(NamedTuple):
    """`[auto:]target[#pattern]`"""

    target: str
    auto: bool
    pattern: str | None


class HubName(NamedTuple):
    repo: str
    revision: str | None = None
    file: str | None = None  # one file, or a folder inside the repo


def parse(typed: str) -> Name:
    text = typed.strip()
    if len(text) > _LONGEST_NAME or not text.isprintable():
        raise LoadError(
            "A tokenizer's name is one short line, such as llama-3 or owner/name. Type it again.",
            "not-found",
        )
    target = text.removeprefix("auto:").strip()
    pattern = None
    if not _HUB_URL.fullmatch(target) and (match := re.search(r"#(regex:.+|[\w-]+)$", target)):
        target, pattern = target[: match.start()], match[1]
    if not target:
        advice = "Choose one from the catalogue" + function("catalogue") + "."
        raise LoadError("The tokenizer's name is empty. " + advice, "not-found")
    return Name(target, text.startswith("auto:"), pattern)


def is_path(target: str) -> bool:
    """Whether it is spelled as only a path would be."""
    if re.match(r"[./\\~]|[A-Za-z]:[/\\]", target):
        return True
    ends_so = target.lower().endswith((*ENDINGS, "/", "\\"))
    return ends_so and ":" not in target and not _HUB_URL.fullmatch(target)


def hub_name(target: str) -> HubName | None:
    if match := _HUB_URL.fullmatch(target):
        revision, file = (match[part] and unquote(match[part]) for part in ("revision", "file"))
    elif match := _HUB_NAME.fullmatch(target):
        revision, file = match["revision"] or match["late_revision"], match["file"]
    else:
        return None
    repo = match["repo"]
    inner = [part for part in (revision, file) if part]
    if "--" in repo or ".." in repo or not all(map(_INNER_PATH.fullmatch, inner)):
        return None
    return HubName(repo, revision, file)
