"""Requests to the hub, made through huggingface_hub's client, and what their failures mean.

That client follows the user's certificates and proxies. Two of the library's own calls are left
out: `model_info` takes long to import for a short command, and `hf_hub_download` waits
over a minute on a stalled download, and caches whatever arrives.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.cookiejar import DefaultCookiePolicy
from urllib.parse import quote

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

from tokcore.errors import LoadError
from tokcore.loading.hub_cache import Listing, Stamp
from tokcore.loading.names import HubName
from tokcore.loading.network import failure_cause, within
from tokcore.loading.source import check_size
from tokcore.wording import function

_LOGIN = "a Hugging Face token that can read it (in a terminal: hf auth login)"
_DOWNLOAD_ATTEMPTS = 2
DATA_SETS = "datasets/"  # before a data set's name, in the hub's addresses and in messages


class RefusedError(LoadError):
    """An answer that a login might change."""


def offline(repo: str, cause: str, error: type[LoadError] = LoadError) -> LoadError:
    other = "" if repo.startswith(DATA_SETS) else "an embedded tokenizer or "
    return error(
        f"{repo} cannot be downloaded: {cause}. Check the network or try again later; offline, "
        f"use {other}a local copy of its files.",
        "offline",
    )


@dataclass(frozen=True, repr=False)
class HubClient:
    """Asks about one repo, with this token or none, and bears with `seconds` of silence."""

    target: HubName
    token: str | None
    seconds: float

    def __post_init__(self) -> None:
        if self.token and not re.fullmatch(r"[!-~]+", self.token):
            raise LoadError(
                "The hub token holds a space or odd character. Paste it again.", "gated"
            )

    def listing(self, seconds: float) -> Listing:
        return self._about(seconds)[0]

    def sizes(self) -> tuple[Listing, dict[str, int]]:
        """Return the listing, and the size of each file."""
        listing, stated = self._about(self.seconds, "?blobs=true")

        def size(file: str) -> int:
            found = stated[file]  # a mirror may leave it out
            return found if isinstance(found, int) else self.stamp(listing.commit, file).size or 0

        return listing, {file: size(file) for file in listing.files}

    def _about(self, seconds: float, query: str = "") -> tuple[Listing, dict[str, object]]:
        repo, revision, _ = self.target
        suffix = f"/revision/{quote(revision, safe='')}" if revision else ""
        place = repo if self._is_data_set else f"models/{repo}"
        url = f"{constants.ENDPOINT}/api/{place}{suffix}{query}"
        with self._errors():
            session = _session()
            response = within(
                seconds, lambda: session.get(url, headers=self._headers, timeout=seconds)
            )
            huggingface_hub.hf_raise_for_status(response)
        try:
            answer = response.json()
            commit = re.fullmatch("[0-9a-f]{40}", answer["sha"])
            sizes = {str(file["rfilename"]): file.get("size") for file in answer["siblings"]}
            public = not (answer.get("private") or answer.get("gated"))
            return Listing(commit[0], list(sizes), public), sizes  # type: ignore[index]
        except (ValueError, KeyError, TypeError):
            raise offline(repo, "something other than the hub answered") from None

    def stamp(self, commit: str, file: str) -> Stamp:
        """Return what the hub says of a file. It refuses a caller who may not read it."""
        with self._errors():
            ask = partial(huggingface_hub.get_hf_file_metadata, self._url(commit, file))
            token = self.token or False  # with None, the library would send the saved login
            found = within(self.seconds, partial(ask, token=token, timeout=self.seconds))
        return Stamp(found.size, found.etag or "")

    def download(self, commit: str, file: str, stamp: Stamp) -> bytes:
        """Return a file's content, which fits its stamp. A slow download may take any time."""
        return self._persist(file, partial(self._read, self._url(commit, file)), stamp.fits)

    def part(self, commit: str, file: str, start: int, size: int) -> bytes:
        """Return `size` bytes of a file from `start`, or fewer at its end."""
        read = partial(self._read_range, self._url(commit, file), start, size)
        return self._persist(file, read, lambda data: bool(start) or Stamp(None, "").fits(data))

    def _persist(
        self, file: str, read: Callable[[], bytes], is_sound: Callable[[bytes], bool]
    ) -> bytes:
        for _ in range(_DOWNLOAD_ATTEMPTS):
            with self._errors():
                try:
                    data = read()
                except (httpx.ReadError, httpx.RemoteProtocolError):  # the connection broke
                    continue
            if is_sound(data):
                return data
        raise offline(
            self.target.repo, f"{file} arrived cut off, damaged, or as a proxy's web page"
        )

    def _read(self, url: str) -> bytes:
        data = bytearray()
        with _session().stream("GET", url, headers=self._headers, timeout=self.seconds) as response:
            huggingface_hub.hf_raise_for_status(response)
            for chunk in response.iter_bytes():
                data += chunk
                check_size([len(data)], self.target.repo)
        return bytes(data)

    def _read_range(self, url: str, start: int, size: int) -> bytes:
        wanted = {"Range": f"bytes={start}-{start + size - 1}", "Accept-Encoding": "identity"}
        headers, data = self._headers | wanted, bytearray()
        with _session().stream("GET", url, headers=headers, timeout=self.seconds) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return b""
            huggingface_hub.hf_raise_for_status(response)
            # A mirror that knows no ranges sends the whole file.
            skipped = 0 if response.status_code == HTTPStatus.PARTIAL_CONTENT else start
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > skipped + size:
                    break
        return bytes(data[skipped : skipped + size])

    def _url(self, commit: str, file: str) -> str:
        repo, kind = self.target.repo, "model"
        if self._is_data_set:
            repo, kind = repo.removeprefix(DATA_SETS), "dataset"
        return huggingface_hub.hf_hub_url(repo, file, repo_type=kind, revision=commit)

    @property
    def _is_data_set(self) -> bool:
        return self.target.repo.startswith(DATA_SETS)

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        repo = self.target.repo
        try:
            yield
        except errors.GatedRepoError:
            raise RefusedError(
                f"{repo} is gated. Accept its licence at huggingface.co/{repo}, "
                f"then give {_LOGIN}.",
                "gated",
            ) from None
        except errors.RevisionNotFoundError:
            raise LoadError(
                f"The revision {self.target.revision} was not found in {repo}. "
                "Name a branch, tag or commit.",
                "not-found",
            ) from None
        except errors.HfHubHTTPError as error:
            raise _refusal(repo, error.response.status_code) from None
        except errors.HFValidationError:
            raise _refusal(repo, 404) from None
        except (httpx.HTTPError, OSError) as error:
            raise offline(repo, failure_cause(error, "the Hugging Face hub")) from None


def _session() -> httpx.Client:
    """Return the client that the whole process shares. A cookie would pass a login to others."""
    try:
        session = huggingface_hub.get_session()
    except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
        raise LoadError(
            f"The settings for reaching the hub cannot be used: {str(error).rstrip('.')}. "
            "Check SSL_CERT_FILE and the proxy variables.",
            "offline",
        ) from None
    session.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=[]))
    return session


def _refusal(repo: str, status: int) -> LoadError:
    if status in (401, 404):  # the hub does not tell missing from private
        hint = (
            "" if repo.startswith(DATA_SETS) else " against the catalogue" + function("catalogue")
        )
        return RefusedError(
            f"{repo} was not found on the Hugging Face hub. Check the spelling"
            + hint
            + f"; if the repo is private, give {_LOGIN}.",
            "not-found",
        )
    if status == 403:
        return RefusedError(
            f"The hub refused access to {repo} (403). Check the name; if the repo is gated or "
            f"private, give {_LOGIN}. Otherwise a proxy may be blocking it.",
            "gated",
        )
    if status == 429:
        return offline(repo, "the hub is throttling requests (429)", RefusedError)
    return offline(repo, f"the hub answered with error {status}")
