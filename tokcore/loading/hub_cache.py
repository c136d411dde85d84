"""What is known of hub repos without the network.

The files live in the hub library's cache. Beside it is each repo's last listing, which says
what the cache cannot: whether a file is absent or merely not fetched, and if the repo is public.
"""

import hashlib
import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants

from tokcore import limits
from tokcore.errors import TokcoreError
from tokcore.loading.access import Access
from tokcore.loading.names import HubName
from tokcore.saving import OutputFile


class Listing(NamedTuple):
    commit: str
    files: list[str]
    public: bool


_OURS = Path(constants.HF_ASSETS_CACHE, "tokcore")
_USUAL = Path(constants.HF_HUB_CACHE)
_VISITORS = _OURS / "visitors"
_pruning = threading.Lock()


def _folder(repo: str, cache: Path = _USUAL) -> Path:
    return cache / f"models--{repo.replace('/', '--')}"


def find(repo: str, commit: str, files: list[str]) -> dict[str, Path]:
    """Those of `files` that are on disk."""
    snapshots = [_folder(repo, cache) / "snapshots" / commit for cache in (_VISITORS, _USUAL)]
    return {file: at / file for file in files for at in snapshots if os.path.isfile(at / file)}


def folder_for(access: Access, incoming: int) -> Path:
    """Where to download. Strangers share a bounded folder, so pruning spares the owner's models."""
    if access.trusted:
        return _USUAL
    with _pruning:
        # The oldest go first. Newer hub libraries keep large files beside the repos' folders.
        files = [(file.lstat(), file) for file in _VISITORS.rglob("*") if not file.is_dir()]
        total = incoming + sum(status.st_size for status, _ in files)
        for status, file in sorted(files, key=lambda item: item[0].st_mtime_ns):
            if total <= limits.DOWNLOADS_MB.value * limits.MB:
                break
            file.unlink(missing_ok=True)
            total -= status.st_size
    return _VISITORS


def _record(target: HubName) -> Path:
    key = f"{constants.ENDPOINT}/{target.repo}@{target.revision or 'main'}"
    return _OURS / "listings" / hashlib.sha256(key.encode()).hexdigest()


def _recorded(target: HubName) -> Listing | None:
    try:
        return Listing(**json.loads(_record(target).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def remember(target: HubName, listing: Listing) -> None:
    if _recorded(target) != listing:
        with suppress(TokcoreError):  # a read-only cache still serves
            OutputFile(_record(target)).write(json.dumps(listing._asdict()).encode())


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
