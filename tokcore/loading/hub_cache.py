"""What is known of hub repos without the network.

The files live in the hub library's cache. Beside it is each repo's last listing, which says
what the cache cannot: whether a file is absent or merely not fetched, and if the repo is public.
Each file also has a stamp there, by which a damaged copy is told. Of a GGUF file, only the header
is kept and stamped.
"""

import hashlib
import json
import os
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants

from tokcore import limits
from tokcore.errors import LoadError, TokcoreError
from tokcore.loading.access import Access
from tokcore.loading.formats.gguf import is_gguf
from tokcore.loading.names import HubName
from tokcore.saving import OutputFile


class Listing(NamedTuple):
    commit: str
    files: list[str]
    public: bool


class Stamp(NamedTuple):
    """What the hub says of a file's content."""

    size: int | None
    etag: str  # git's hash of a small file, or a large one's SHA-256; a mirror may have its own

    @classmethod
    def of(cls, data: bytes) -> "Stamp":
        return cls(len(data), hashlib.sha256(data).hexdigest())

    def fits(self, data: bytes) -> bool:
        # A proxy that answers in the hub's place stamps its own page.
        if self.size not in (None, len(data)) or re.match(rb"(?i)\s*<(!doctype html|html)", data):
            return False
        if re.fullmatch("[0-9a-f]{64}", self.etag):
            return hashlib.sha256(data).hexdigest() == self.etag
        if re.fullmatch("[0-9a-f]{40}", self.etag):
            headers = (b"blob %d\0" % len(data), b"")
            return any(hashlib.sha1(header + data).hexdigest() == self.etag for header in headers)
        return True


_OURS = Path(constants.HF_ASSETS_CACHE, "tokcore")
_USUAL = Path(constants.HF_HUB_CACHE)
_VISITORS = _OURS / "visitors"
_pruning = threading.Lock()


def _folder(repo: str, cache: Path = _USUAL) -> Path:
    return cache / f"models--{repo.replace('/', '--')}"


def find(repo: str, commit: str, files: list[str], stamps: Mapping[str, Stamp]) -> dict[str, Path]:
    """Return those of `files` that are on disk, but for any that does not fit its stamp."""
    snapshots = [_folder(repo, cache) / "snapshots" / commit for cache in (_VISITORS, _USUAL)]
    places = ((file, snapshot / _kept_as(file)) for file in files for snapshot in snapshots)
    sound = {file: path for file, path in places if _is_sound(path, stamps.get(file))}
    # Another program may have downloaded a whole model, which is too large to check.
    models = {file: snapshots[-1] / file for file in files if is_gguf(file)}
    return sound | {file: path for file, path in models.items() if _is_sound(path, None)}


def _kept_as(file: str) -> str:
    """A header has a name of its own, or other programs would take it for the model."""
    return f"{file}.header" if is_gguf(file) else file


def _is_sound(path: Path, stamp: Stamp | None) -> bool:
    try:
        return path.is_file() and (stamp is None or stamp.fits(path.read_bytes()))
    except OSError:
        return False


def store(repo: str, commit: str, contents: Mapping[str, bytes], access: Access) -> dict[str, Path]:
    """Save downloads. Strangers share a bounded folder, so pruning spares the owner's models."""
    if contents and not access.trusted:
        _make_room(sum(map(len, contents.values())))
    snapshot = _folder(repo, _USUAL if access.trusted else _VISITORS) / "snapshots" / commit
    paths = {file: snapshot / _kept_as(file) for file in contents}
    for file, path in paths.items():
        with suppress(OSError):
            if path.is_symlink():  # to a damaged blob, which other files may share
                path.unlink()
        try:
            OutputFile(path).write(contents[file])
        except TokcoreError:
            raise LoadError(
                f"{repo} cannot be saved in the hub's cache, which is full or read-only. "
                "Free some space, or set HF_HOME to another folder."
            ) from None
    return paths


def _make_room(incoming: int) -> None:
    """Delete visitors' downloads, the oldest first."""
    with _pruning:
        files = []
        for file in _VISITORS.rglob("*"):
            with suppress(FileNotFoundError):  # a draft, which another download has just renamed
                if not file.is_dir():
                    files.append((file.lstat(), file))
        total = incoming + sum(status.st_size for status, _ in files)
        for status, file in sorted(files, key=lambda item: item[0].st_mtime_ns):
            if total <= limits.DOWNLOADS_MB.value * limits.MB:
                break
            file.unlink(missing_ok=True)
            total -= status.st_size


def _record(kind: str, repo: str, revision: str | None) -> Path:
    key = f"{constants.ENDPOINT}/{repo}@{revision or 'main'}"
    return _OURS / kind / hashlib.sha256(key.encode()).hexdigest()


def _write(record: Path, content: Mapping[str, object]) -> None:
    with suppress(TokcoreError):  # a read-only cache still serves
        OutputFile(record).write(json.dumps(content).encode())


def stamps(repo: str, commit: str) -> dict[str, Stamp]:
    """Return the stamp of each file that has been seen whole."""
    try:
        recorded = json.loads(_record("stamps", repo, commit).read_bytes())
        return {file: Stamp(*fields) for file, fields in dict(recorded).items()}
    except (OSError, ValueError, TypeError):
        return {}


def remember_stamps(repo: str, commit: str, stamps: Mapping[str, Stamp]) -> None:
    _write(_record("stamps", repo, commit), stamps)


def _recorded(target: HubName) -> Listing | None:
    try:
        return Listing(**json.loads(_record("listings", target.repo, target.revision).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def remember(target: HubName, listing: Listing) -> None:
    if _recorded(target) != listing:
        _write(_record("listings", target.repo, target.revision), listing._asdict())


def recall(target: HubName, access: Access) -> Listing | None:
    """The last listing that this caller may use. A stranger gets only what was seen public."""
    listing = _recorded(target)
    if not access.trusted:
        return listing if listing and listing.public else None
    return listing or _left_by_other_programs(target)


def _left_by_other_programs(target: HubName) -> Listing | None:
    commit = target.revision or "main"
    with suppress(OSError):
        commit = (_folder(target.repo) / "refs" / commit).read_text().strip()
    snapshot = _folder(target.repo) / "snapshots" / commit
    if not os.path.isdir(snapshot):
        return None
    files = [
        file.relative_to(snapshot).as_posix() for file in snapshot.rglob("*") if file.is_file()
    ]
    return Listing(commit, files, public=False)
