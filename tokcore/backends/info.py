"""What every tokenizer offers, whichever library runs it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from tokcore.tokens import Entries, Token, Tokenization

Library = Literal["tokenizers", "sentencepiece", "tiktoken"]


@dataclass(frozen=True)
class Info:
    """Where a tokenizer came from, and what its model's configuration says."""

    name: str  # as typed
    origin: str  # the package, hub repo or path
    revision: str  # a package version, commit or content hash
    fingerprint: str  # equal only for the same name and files: a key for caches
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    roles: Mapping[str, int] = field(default_factory=dict)  # bos, eos, pad, unk, cls, sep, mask
    # What a chat template sees as `bos_token` and the like; None where the file says null.
    named_tokens: Mapping[str, str | None] = field(default_factory=dict)
    stop_ids: tuple[int, ...] = ()  # where generation stops, if the model says
    stops_unset: bool = False  # generation_config.json names none, so nothing stops generation
    context_window: int | None = None
    model_vocab_size: int | None = None  # rows of the model's embedding
    chat_templates: Mapping[str, str] = field(default_factory=dict)  # the usual one is "default"
    # The files that it was read from, which no output may replace and no visitor may see.
    paths: tuple[Path, ...] = field(default=(), repr=False)


class Tokenizer(Protocol):
    """Shared between threads and visitors, so no call changes how it behaves."""

    info: Info
    prefix: tuple[int, ...]  # the ids that `add_special` puts before the text
    suffix: tuple[int, ...]  # and after it

    @property
    def name(self) -> str: ...

    @property
    def library(self) -> Library: ...

    @property
    def algorithm(self) -> str: ...

    @property
    def vocab_size(self) -> int:
        """How many ids have a token. Ids can have gaps, so the highest may be larger."""

    @property
    def marks_word_start(self) -> bool:
        """Whether a text's first word gets a word-start mark that decoding takes off again."""

    def encode(self, text: str, add_special: bool = False, parse_special: bool = True) -> list[int]:
        """`add_special` adds BOS, EOS or CLS; `parse_special` reads typed control tokens."""

    def encode_many(self, texts: Sequence[str], parse_special: bool = True) -> list[list[int]]:
        """`encode` for each text, in one call to the library where it has one."""

    def tokenize(
        self, text: str, add_special: bool = False, parse_special: bool = True
    ) -> Tokenization:
        """The same ids as `encode`, with spans and what was lost or rewritten."""

    def decode(self, ids: Iterable[int]) -> str:
        """Keeps special tokens, shows part of a character as hex, refuses an id with no token."""

    def token(self, token_id: int) -> Token:
        """One entry of the vocabulary; refuses an id with no token."""

    def vocabulary(self) -> Iterator[Token]:
        """Every token, by rising id."""

    def entries(self) -> Iterator[Entries]:
        """The same in columns, some thousands of tokens at a time."""

    def __contains__(self, token_id: int) -> bool: ...
