"""OpenAI's encodings, downloaded into tiktoken's cache. tiktoken itself would wait for ever."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.backends.info import Info
from tokcore.backends.tiktoken import openai
from tokcore.errors import LoadError, TokcoreError
from tokcore.loading.network import failure_cause, within
from tokcore.saving import OutputFile

# The encodings that have no file of their own name.
_FILES = {
    "gpt2": ["gpt-2/encodings/main/vocab.bpe", "gpt-2/encodings/main/encoder.json"],
    "p50k_edit": ["encodings/p50k_base.tiktoken"],
    "o200k_harmony": ["encodings/o200k_base.tiktoken"],
}
# tiktoken still downloads for itself where its cache is off or read-only, or fails its hash.
_SLOWEST_LOAD = 300


def load(encoding: str, info: Info) -> Tokenizer:
    try:
        fill_cache(encoding)
        return within(_SLOWEST_LOAD, lambda: openai.load(encoding, info))
    except (OSError, ValueError) as error:  # a failed request, the timeout, or a wrong hash
        host = "OpenAI's download host"
        raise LoadError(
            f"{info.name} cannot be downloaded: the file {encoding}.tiktoken is not in tiktoken's "
            f"cache, and {failure_cause(error, host)}. Check the network; offline, set "
            "TIKTOKEN_CACHE_DIR to a filled cache, or use a local copy of that file.",
            "offline",
        ) from None


def fill_cache(encoding: str) -> None:
    """Download the encoding's files that are missing, to where tiktoken looks for them."""
    default = os.environ.get("DATA_GYM_CACHE_DIR", f"{tempfile.gettempdir()}/data-gym-cache")
    if not (folder := os.environ.get("TIKTOKEN_CACHE_DIR", default)):
        return
    for file in _FILES.get(encoding, [f"encodings/{encoding}.tiktoken"]):
        url = f"{openai.DOWNLOAD_HOST}/{file}"
        cached = Path(folder, hashlib.sha1(url.encode()).hexdigest())
        if not cached.is_file():
            data = _download(url)
            with suppress(TokcoreError):
                OutputFile(cached).write(data)


def _download(url: str) -> bytes:
    import requests  # here, so that a cached encoding loads without it

    seconds = limits.NETWORK_SECONDS.value
    trusted = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE") or True
    with within(
        seconds, lambda: requests.get(url, stream=True, timeout=seconds, verify=trusted)
    ) as response:
        response.raise_for_status()
        return response.content
