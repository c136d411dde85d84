"""Hugging Face's hub: who may have a repo's files, and whether the cached ones will do.

Each load asks the hub, as the caller, which commit is current. That one request keeps results
fresh and proves that the caller may see the repo, before any cached file is used.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from huggingface_hub import constants

from tokcore import limits, settings
from tokcore.backends.config import is_config
from tokcore.errors import LoadError
from tokcore.loading import hub_cache
from tokcore.loading.access import Access
from tokcore.loading.formats import gguf, tokenizer_files, vocabulary_files
from tokcore.loading.hub_cache import Listing, Stamp
from tokcore.loading.hub_client import HubClient, RefusedError, offline
from tokcore.loading.names import HubName, Name
from tokcore.loading.source import Source, check_size, size_of

# With a cached copy to fall back on, a silent hub is not worth the whole limit.
_PATIENCE_WHEN_CACHED = 3

Paths = dict[str, Path]
T = TypeVar("T")


def locate(typed: str, name: Name, target: HubName, access: Access) -> Source:
    known = hub_cache.recall(target, access)
    notes: tuple[str, ...] = ()
    try:
        listing, files = _connect(target, name, access, cached=known is not None)
        hub_cache.remember(target, listing)
    except LoadError as error:
        if error.reason != "offline" or known is None:
            raise
        listing, wanted = known, _wanted(known, target, name.auto)
        stamps = hub_cache.stamps(target.repo, known.commit)
        files = hub_cache.find(target.repo, known.commit, wanted, stamps)
        if lacking := [file for file in wanted if file not in files]:
            raise LoadError(
                f"{error} The cache's copy of {lacking[0]} is missing or damaged.", "offline"
            ) from None
        if settings.hub_allowed() and not constants.HF_HUB_OFFLINE:
            notes = (f"The hub is out of reach, so this is the cached commit {known.commit[:7]}.",)
    by_name = {_within(target, file): gguf.without_weights(files[file], typed) for file in files}
    check_size(map(size_of, by_name.values()), target.repo)
    if (chosen := next(iter(files))) != target.file:
        notes += gguf.choice_notes(chosen, listing.files, f"{target.repo}:")
    return Source(
        typed, "hub", target.repo, listing.commit, by_name, name.auto, name.pattern, notes
    )


def _within(target: HubName, file: str) -> str:
    """Return a file's path within the model's folder."""
    return PurePosixPath(file).name if file == target.file else file.removeprefix(f"{target.file}/")


def _wanted(listing: Listing, target: HubName, auto: bool) -> list[str]:
    if target.file in listing.files:
        return [target.file]
    folder = f"{target.file}/" if target.file else ""
    inside = [file.removeprefix(folder) for file in listing.files if file.startswith(folder)]
    if target.file and not inside:
        # llama.cpp and Ollama write owner/name:Q4_K_M.
        for file in gguf.models(listing.files):
            if gguf.is_quantised_as(file, target.file):
                return [file]
        raise LoadError(
            f"{target.repo} has no file {target.file}. Check its name on the repo's Files tab.",
            "not-found",
        )
    names = [file for file in inside if "/" not in file or is_config(file)]
    if not vocabulary_files(names):  # a large model's shards have a folder for each quantisation
        names += gguf.models(inside)
    return [folder + file for file in tokenizer_files(names, f"the repo {target.repo}", auto)]


def _connect(target: HubName, name: Name, access: Access, cached: bool) -> tuple[Listing, Paths]:
    if not constants.HF_HUB_OFFLINE and not settings.hub_allowed():
        raise LoadError(
            f"{target.repo} is not on this server, and hub access is switched off. Use an "
            "embedded tokenizer, or ask the operator to run `tokcore fetch` for this one.",
            "offline",
        )
    limit = limits.NETWORK_SECONDS.value

    def fetch(token: str | None) -> tuple[Listing, Paths]:
        client = HubClient(target, token, limit)
        listing = client.listing(min(limit, _PATIENCE_WHEN_CACHED) if cached else limit)
        return listing, _fetch(client, listing, _wanted(listing, target, name.auto), access)

    return _as_caller(target, access, fetch)


def open_data_set(target: HubName, access: Access) -> tuple[HubClient, str, dict[str, int]]:
    """Return a client that may read a data set, its commit, and the size of each file."""
    if not settings.hub_allowed():
        raise LoadError(
            f"{target.repo} cannot be read, since hub access is switched off. Use a local copy.",
            "forbidden",
        )

    def ask(token: str | None) -> tuple[HubClient, str, dict[str, int]]:
        client = HubClient(target, token, limits.NETWORK_SECONDS.value)
        listing, sizes = client.sizes()
        if sizes and not listing.public:  # all may list a gated one, and read its README
            client.stamp(listing.commit, max(sizes, key=sizes.__getitem__))
        return client, listing.commit, sizes

    return _as_caller(target, access, ask)


def _as_caller(target: HubName, access: Access, ask: Callable[[str | None], T]) -> T:
    """Return the hub's answer to the first of the caller's tokens that it does not refuse."""
    if constants.HF_HUB_OFFLINE:
        raise offline(target.repo, "HF_HUB_OFFLINE is set")
    refusals = []
    for token in _tokens(access):
        try:
            return ask(token)
        except RefusedError as refusal:
            refusals.append(refusal)
    raise refusals[-1]


def _tokens(access: Access) -> Iterator[str | None]:
    """None comes first: most repos need no login, and looking for the saved one is slow."""
    yield None
    if access.hub_token:
        yield access.hub_token
    if access.trusted:
        from huggingface_hub import get_token

        if saved := get_token():
            yield saved


def _fetch(client: HubClient, listing: Listing, names: list[str], access: Access) -> Paths:
    """Return the cached files, once those that are missing or damaged have been downloaded."""
    repo, commit = client.target.repo, listing.commit
    stamps = hub_cache.stamps(repo, commit)
    checkable = [name for name in names if name in stamps or gguf.is_gguf(name)]
    paths = hub_cache.find(repo, commit, checkable, stamps)
    doubtful = [name for name in names if name not in paths]
    if not doubtful and not listing.public:
        # Anyone may list a gated repo; only asking for a file shows who may read it.
        client.stamp(commit, names[0])
    if doubtful and gguf.is_gguf(names[0]):
        header = gguf.header(partial(client.part, commit, names[0]), f"{repo}:{names[0]}")
        paths |= hub_cache.store(repo, commit, {names[0]: header}, access)
        hub_cache.remember_stamps(repo, commit, stamps | {names[0]: Stamp.of(header)})
    elif doubtful:
        stamps |= {name: client.stamp(commit, name) for name in doubtful}
        check_size((stamps[name].size or 0 for name in names), repo)
        paths |= hub_cache.find(repo, commit, doubtful, stamps)
        missing = [name for name in doubtful if name not in paths]
        contents = {name: client.download(commit, name, stamps[name]) for name in missing}
        paths |= hub_cache.store(repo, commit, contents, access)
        hub_cache.remember_stamps(repo, commit, stamps)
    return {name: paths[name] for name in names}
