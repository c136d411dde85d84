"""Who this visitor is, and the tokenizers that they may load."""

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from tokcore import limits, settings
from tokcore.backends.base import Tokenizer
from tokcore.errors import LoadError, TokcoreError
from tokcore.loading import Access, Source, embedded, locate, locate_upload, sort_uploads
from tokcore.ui import cache

UPLOAD_PREFIX = "upload:"

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FORWARDING = ("forwarded", "x-forwarded", "x-real-ip", "x-original", "via", "cf-connecting-ip")


@dataclass
class _Visitor:
    scope: str = field(default_factory=secrets.token_hex)
    hub_token: str | None = None
    uploads: dict[str, Source] = field(default_factory=dict)
    # Kept so that a rerun neither asks the hub again nor waits for the same failure.
    located: dict[str, Source] = field(default_factory=dict)
    stamps: dict[str, object] = field(default_factory=dict)
    failures: dict[str, TokcoreError] = field(default_factory=dict)


def _me() -> _Visitor:
    if "visitor" not in st.session_state:
        st.session_state.visitor = _Visitor()
    visitor: _Visitor = st.session_state.visitor
    return visitor


def is_owner(headers: Mapping[str, str]) -> bool:
    """Whether a request comes straight from the machine on which `tokcore serve` runs."""
    headers = {name.lower(): value for name, value in headers.items()}
    if not settings.personal_server() or any(name.startswith(_FORWARDING) for name in headers):
        return False
    # A bare proxy rewrites Host and adds nothing, but the browser's Origin still tells.
    host = headers.get("host", "")
    origin = headers.get("origin", f"//{host}")
    try:
        return urlsplit(f"//{host}").hostname in _LOOPBACK and urlsplit(origin).netloc == host
    except ValueError:
        return False


def access() -> Access:
    return Access(is_owner(st.context.headers.to_dict()), _me().hub_token)


def source(name: str) -> Source:
    me = _me()
    if name in me.uploads:
        return me.uploads[name]
    if name.startswith(UPLOAD_PREFIX):
        raise LoadError(
            f"{name} was uploaded in another visit, and uploads are not kept. Upload it again.",
            "not-found",
        )
    if name not in me.located:
        found = locate(name, access())
        me.stamps[name], me.located[name] = found.stamp(), found
    return me.located[name]


def load(name: str) -> Tokenizer:
    """Return a tokenizer as its files are now, or raise."""
    me = _me()
    if name in me.located and me.located[name].stamp() != me.stamps[name]:
        forget(name)
    if name not in me.failures:
        try:
            return cache.tokenizer(source(name))
        except TokcoreError as error:
            # A copy: the traceback would keep alive whatever was being loaded.
            me.failures[name] = copy(error)
    raise copy(me.failures[name])


def prepare(names: Sequence[str]) -> None:
    """Load side by side what may wait on the network, so that time-outs do not add up."""

    def attempt(name: str) -> None:
        with suppress(TokcoreError):  # `load` keeps it for the page to show
            load(name)

    remote = [name for name in names if name not in embedded.PACKAGES]
    context = get_script_run_ctx()
    with ThreadPoolExecutor(
        limits.TOKENIZERS.value, initializer=add_script_run_ctx, initargs=(None, context)
    ) as pool:
        list(pool.map(attempt, remote))
    for name in names:
        attempt(name)


def is_new(name: str) -> bool:
    """Whether loading it may take a while."""
    me = _me()
    return not (name in me.located or name in me.failures or name in me.uploads)


def forget(name: str) -> None:
    """Look for it afresh on the next load."""
    _me().failures.pop(name, None)
    _me().located.pop(name, None)


def set_hub_token(token: str) -> None:
    me = _me()
    me.hub_token = token.strip() or None
    me.failures.clear()
    me.located.clear()


def add_uploads(files: Sequence[tuple[str, bytes]], pattern: str | None) -> list[str]:
    """Keep the tokenizers among uploaded files, if they all load, and return their names."""
    me, new = _me(), dict[str, Source]()
    for label, its_files in sort_uploads(files):
        name, number = f"{UPLOAD_PREFIX}{label}", 1
        while name in me.uploads or name in new:
            number += 1
            name = f"{UPLOAD_PREFIX}{label} ({number})"
        new[name] = locate_upload(name, its_files, me.scope, pattern)
    limits.UPLOAD_MB.check(
        sum(kept.size for kept in (me.uploads | new).values()) / limits.MB,
        "The size of your uploaded tokenizers",
        "Reload the page to start afresh.",
    )
    for name, uploaded in new.items():
        cache.tokenizer(uploaded)
        me.failures.pop(name, None)
    me.uploads |= new
    return list(new)


def uploads() -> list[str]:
    return list(_me().uploads)
