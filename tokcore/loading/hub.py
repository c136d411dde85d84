"""Hugging Face's hub.

Each load asks the hub, as the caller, which commit is current. That one request keeps results
fresh and proves that the caller may see the repo, before any cached file is used. It is made
here because the hub library is slow to import and sleeps 23 s in retries when refused.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import requests
from huggingface_hub import constants

from tokcore import limits, settings
from tokcore.errors import LoadError, library_errors
from tokcore.loading import hub_cache
from tokcore.loading.access import Access
from tokcore.loading.files import check_size, tokenizer_files
from tokcore.loading.hub_cache import Listing
from tokcore.loading.names import HubName, Name
from tokcore.loading.network import in_background
from tokcore.loading.source import Source

# With a cached copy to fall back on, a silent hub is not worth the whole limit.
_PATIENCE_WHEN_CACHED = 3


Paths = dict[str, Path]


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
        files = hub_cache.find(target.repo, known.commit, wanted)
        if len(files) < len(wanted):
            raise
        if settings.hub_allowed() and not constants.HF_HUB_OFFLINE:
            notes = (f"The hub is out of reach, so this is the cached commit {known.commit[:7]}.",)
    check_size((path.stat().st_size for path in files.values()), target.repo)
    by_name = {PurePosixPath(file).name: path for file, path in files.items()}
    return Source(
        typed, "hub", target.repo, listing.commit, by_name, name.auto, name.pattern, notes
    )


def _wanted(listing: Listing, target: HubName, auto: bool) -> list[str]:
    if target.file in listing.files:
        return [target.file]
    folder = f"{target.file}/" if target.file else ""
    inside = [file.removeprefix(folder) for file in listing.files if file.startswith(folder)]
    if folder and not inside:
        raise LoadError(
            f"{target.repo} has no file {target.file}. Check its name on the repo's Files tab.",
            "not-found",
        )
    names = [file for file in inside if "/" not in file]
    return [folder + file for file in tokenizer_files(names, f"the repo {target.repo}", auto)]


def _connect(target: HubName, name: Name, access: Access, cached: bool) -> tuple[Listing, Paths]:
    if constants.HF_HUB_OFFLINE:
        raise _offline(target.repo, "HF_HUB_OFFLINE is set")
    if not settings.hub_allowed():
        raise LoadError(
            f"{target.repo} is not on this server, and hub access is switched off. Use an "
            "embedded tokenizer, or ask the operator to run `tokcore fetch` for this one.",
            "offline",
        )
    limit = limits.NETWORK_SECONDS.value
    refusals = []
    for token in _tokens(access):
        client = _Client(target, token, limit)
        try:
            listing = client.listing(min(limit, _PATIENCE_WHEN_CACHED) if cached else limit)
            return listing, client.fetch(listing, _wanted(listing, target, name.auto), access)
        except _Refused as refusal:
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


class _Refused(LoadError):
    """An answer that a login might change."""


def _offline(repo: str, cause: str, error: type[LoadError] = LoadError) -> LoadError:
    return error(
        f"{repo} cannot be downloaded: {cause}. Check the network or try again later; offline, "
        "use an embedded tokenizer or a local copy of its files.",
        "offline",
    )


@dataclass(frozen=True, repr=False)
class _Client:
    target: HubName
    token: str | None
    seconds: float

    def listing(self, seconds: float) -> Listing:
        repo, revision, _ = self.target
        suffix = f"/revision/{quote(revision, safe='')}" if revision else ""
        response = self._request("GET", f"api/models/{repo}{suffix}", seconds)
        try:
            answer = response.json()
            commit = re.fullmatch("[0-9a-f]{40}", answer["sha"])
            files = [str(file["rfilename"]) for file in answer["siblings"]]
            public = not (answer.get("private") or answer.get("gated"))
            return Listing(commit[0], files, public)  # type: ignore[index]
        except (ValueError, KeyError, TypeError):
            raise _offline(repo, "something other than the hub answered") from None

    def fetch(self, listing: Listing, names: list[str], access: Access) -> Paths:
        repo, commit = self.target.repo, listing.commit
        paths = hub_cache.find(repo, commit, names)
        missing = [name for name in names if name not in paths]
        # Anyone may list a gated repo; only asking for a file shows who may read it.
        asked = missing or ([] if listing.public else names[:1])
        urls = [f"{repo}/resolve/{commit}/{quote(name)}" for name in asked]
        answers = [self._request("HEAD", url, self.seconds) for url in urls]
        sizes = [int(answer.headers.get("Content-Length", 0)) for answer in answers]
        check_size(sizes, repo)
        if missing:
            from huggingface_hub import hf_hub_download
            from huggingface_hub.utils import silent_tqdm  # type: ignore[attr-defined]

            folder = hub_cache.folder_for(access, sum(sizes))
            with library_errors(f"Downloading {repo} failed", "Try again.", LoadError):
                for name in missing:
                    file = hf_hub_download(
                        repo,
                        name,
                        revision=commit,
                        cache_dir=folder,
                        token=self.token or False,
                        tqdm_class=silent_tqdm,
                    )
                    paths[name] = Path(file)
        return {name: paths[name] for name in names}

    def _request(self, method: str, path: str, seconds: float) -> requests.Response:
        repo, revision, _ = self.target
        if self.token and not re.fullmatch(r"[!-~]+", self.token):
            raise LoadError(
                "The hub token holds a space or odd character. Paste it again.", "gated"
            )

        def send() -> requests.Response:
            with _Session() as session:
                headers = {"Accept-Encoding": "identity"} if method == "HEAD" else {}
                if self.token:
                    headers["Authorization"] = f"Bearer {self.token}"
                url = f"{constants.ENDPOINT}/{path}"
                return session.request(method, url, headers=headers, timeout=seconds)

        try:
            response = in_background(send).result(seconds)
        except (requests.RequestException, TimeoutError):
            raise _offline(repo, "the Hugging Face hub is out of reach") from None
        status, code = response.status_code, response.headers.get("X-Error-Code")
        login = "a Hugging Face token that can read it (in a terminal: hf auth login)"
        if code == "GatedRepo":
            raise _Refused(
                f"{repo} is gated. Accept its licence at huggingface.co/{repo}, then give {login}.",
                "gated",
            )
        if code == "RevisionNotFound":
            raise LoadError(
                f"The revision {revision} was not found in {repo}. Name a branch, tag or commit.",
                "not-found",
            )
        if status in (401, 404):  # the hub does not tell missing from private
            raise _Refused(
                f"{repo} was not found on the Hugging Face hub. Check the spelling against the "
                f"catalogue (tokcore list); if the repo is private, give {login}.",
                "not-found",
            )
        if status == 403:
            raise _Refused(
                f"The hub refused access to {repo} (403). Check the name; if the repo is gated or "
                f"private, give {login}. Otherwise a proxy may be blocking it.",
                "gated",
            )
        if status == 429:
            raise _offline(repo, "the hub is throttling requests (429)", _Refused)
        if not response.ok:
            raise _offline(repo, f"the hub answered with error {status}")
        return response


class _Session(requests.Session):
    """Never signs in from the server's ~/.netrc, as requests would on a stranger's behalf."""

    def __init__(self) -> None:
        super().__init__()
        self.auth = lambda request: request

    def rebuild_auth(self, prepared: requests.PreparedRequest, response: requests.Response) -> None:
        if self.should_strip_auth(response.request.url or "", prepared.url or ""):  # type: ignore[no-untyped-call]
            prepared.headers.pop("Authorization", None)
