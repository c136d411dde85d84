"""What is known of hub repos without the network.

The files live in the hub library's own cache. Beside it is each repo's last listing, which says
what the cache cannot: whether a file is absent or merely not fetched, and if the repo is public.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from huggingface_hub import constants

from tokcore.loading.access import Access
from tokcore.loading.names import HubName


class Listing(NamedTuple):
    commit: str
    files: list[str]
    public: bool


def _folder(repo: str) -> Path:
    return Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")


def path(repo: str, commit: str, file: str) -> Path:
    return _folder(repo) / "snapshots" / commit / file


def _record(target: HubName) -> Path:
    key = f"{constants.ENDPOINT}/{target.repo}@{target.revision or 'main'}"
    return Path(constants.HF_ASSETS_CACHE, "tokcore", hashlib.sha256(key.encode()).hexdigest())


def _recorded(target: HubName) -> Listing | None:
    try:
        return Listing(**json.loads(_record(target).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def remember(target: HubName, listing: Listing) -> None:
    if _recorded(target) == listing:
        return
    record = _record(target)
    with suppress(OSError):  # a read-only cache still serves
        record.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=record.parent, delete=False) as draft:
            json.dump(listing._asdict(), draft)
        Path(draft.name).chmod(0o644)
        Path(draft.name).replace(record)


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
    snapshot = path(target.repo, commit, "")
    if not os.path.isdir(snapshot):  # noqa: PTH112 (Path's raises on an overlong name)
        return None
    files = [
        file.relative_to(snapshot).as_posix() for file in snapshot.rglob("*") if file.is_file()
    ]
    return Listing(commit, files, public=False)
