"""OpenAI's encodings: by name through tiktoken, or from a copy of a rank file."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import tiktoken
from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

from tokcore.backends.byte_level import CL100K, O200K, R50K
from tokcore.backends.config import Config
from tokcore.backends.info import Info
from tokcore.backends.tiktoken.tokenizer import Tiktoken

DOWNLOAD_HOST = "https://openaipublic.blob.core.windows.net"
VERSION = f"tiktoken {tiktoken.__version__}"
ROLES = {"eos": "<|endoftext|>"}
_STOPS = {"o200k_harmony": (200002, 199999, 200012)}  # <|return|>, <|endoftext|> and <|call|>


class RankFile(NamedTuple):
    """What a rank file lacks. tiktoken gives these only together with a download."""

    sha256: str
    pattern: str
    special: dict[str, int]


RANK_FILES = {
    "r50k_base": RankFile(
        "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
        R50K,
        {"<|endoftext|>": 50256},
    ),
    "p50k_base": RankFile(
        "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
        R50K,
        {"<|endoftext|>": 50256},
    ),
    "cl100k_base": RankFile(
        "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
        CL100K,
        {
            "<|endoftext|>": 100257,
            "<|fim_prefix|>": 100258,
            "<|fim_middle|>": 100259,
            "<|fim_suffix|>": 100260,
            "<|endofprompt|>": 100276,
        },
    ),
    "o200k_base": RankFile(
        "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
        O200K,
        {"<|endoftext|>": 199999, "<|endofprompt|>": 200018},
    ),
}


def encoding_name(name: str) -> str | None:
    """The encoding that an encoding or model name stands for. `gpt2` is the hub's."""
    if name == "gpt2" or "/" in name:
        return None
    if name in ENCODING_CONSTRUCTORS:
        return name
    try:
        return tiktoken.encoding_name_for_model(name)
    except KeyError:
        return None


def load(encoding: str, info: Info) -> Tiktoken:
    """May download, with no timeout. `get_encoding` would also hold a global lock meanwhile."""
    construct: Callable[[], dict[str, object]] = ENCODING_CONSTRUCTORS[encoding]
    info = replace(info, stop_ids=_STOPS.get(encoding, ()))
    return Tiktoken(tiktoken.Encoding(**construct()), ROLES, Config(), info)  # type: ignore[arg-type]
