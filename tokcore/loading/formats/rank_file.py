"""A tiktoken rank file. It holds no pattern, so it is recognised by its hash, or given one."""

import hashlib
import re

from tokcore.backends.base import Tokenizer
from tokcore.backends.tiktoken import llama, openai
from tokcore.backends.tiktoken.ranks import parse_ranks
from tokcore.backends.tiktoken.tokenizer import Tiktoken
from tokcore.errors import LoadError
from tokcore.loading.formats.format import Contents, Format

PATTERN_NAMES = (*openai.RANK_FILES, *llama.RANK_FILES)

_RANK_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+=*[ \t]+\d+[ \t]*(?:[\r\n]|$)")


def _build(contents: Contents) -> Tokenizer:
    data, source, config, info = contents.data, contents.source, contents.config, contents.info
    ranks = parse_ranks(data)
    lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
    digest = hashlib.sha256(b"".join(line + b"\n" for line in lines if line.strip())).hexdigest()
    hashes = {name: file.sha256 for name, file in openai.RANK_FILES.items()} | llama.RANK_FILES
    known = next((name for name, expected in hashes.items() if expected == digest), None)
    if known and source.pattern in (None, known):
        if known in llama.RANK_FILES:
            return llama.load(known, config, info)
        file = openai.RANK_FILES[known]
        return Tiktoken.from_ranks(ranks, file.pattern, file.special, openai.ROLES, config, info)
    chosen = source.pattern or ""
    if chosen.startswith("regex:"):
        pattern = chosen.removeprefix("regex:")
    elif chosen in openai.RANK_FILES:
        pattern = openai.RANK_FILES[chosen].pattern
    elif chosen in llama.RANK_FILES:
        pattern = llama.pattern(chosen)
    else:
        raise LoadError(
            f"{source.name} is a rank file, which holds no split pattern. Name one: add "
            f"#cl100k_base to its name, or choose it beside the upload. The patterns are "
            f"{', '.join(PATTERN_NAMES)}, or regex: followed by your own."
        )
    if not config.added_tokens:
        info = info.noting("A rank file holds no special tokens, so this tokenizer has none.")
    return Tiktoken.from_ranks(ranks, pattern, {}, {}, config, info)


FORMAT = Format(
    "a tiktoken rank file",
    preference=5,
    layouts=(("*.tiktoken",),),
    recognises=lambda name, data: bool(_RANK_LINE.match(data)),
    build=_build,
)
