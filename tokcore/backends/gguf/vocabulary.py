"""The tokens in a GGUF header, and what llama.cpp makes of them."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from tokcore.backends.gguf import rules
from tokcore.backends.gguf.header import Header
from tokcore.backends.gguf.typed import TypedToken, TypedTokens
from tokcore.backends.info import Info

# GGUF numbers the types of token as SentencePiece does.
from tokcore.backends.sentencepiece.model import CONTROL, NORMAL, UNKNOWN, USER_DEFINED
from tokcore.errors import LoadError

T = TypeVar("T")

_TYPED = (UNKNOWN, CONTROL, USER_DEFINED)
_TEMPLATE = "tokenizer.chat_template"
# The format's own spellings.
_ROLE_KEYS = {
    "bos": "bos",
    "eos": "eos",
    "unk": "unknown",
    "sep": "seperator",
    "pad": "padding",
    "mask": "mask",
}


@dataclass(frozen=True)
class Stated:
    """What the file itself says, which is what a conversion is judged by."""

    pre: str | None
    typed: frozenset[int]  # as control, unknown or user-defined tokens
    user_defined: frozenset[int]
    fillers: frozenset[int]  # made up by the converter, for embedding rows that have no token


class GgufVocabulary:
    def __init__(self, header: Header) -> None:
        self.header = header
        pieces = header.texts("tokenizer.ggml.tokens")
        if not pieces:
            raise ValueError("its header lists no tokens")
        self.pieces = [piece or f"[EMPTY_{i}]" for i, piece in enumerate(pieces)]
        self.ids = numbered(self.pieces)
        self.notes: list[str] = []
        self.types = self.per_token("token_type", NORMAL)
        self.stated = Stated(
            self.setting("pre", str) or None,
            self._of_type(*_TYPED),
            self._of_type(USER_DEFINED),
            frozenset(i for i, piece in enumerate(pieces) if piece == f"[PAD{i}]"),
        )
        self.stops = self._retype_by_name()
        self.typed = TypedTokens(self._typed())

    def setting(self, name: str, kind: type[T]) -> T | None:
        return self.header.get(f"tokenizer.ggml.{name}", kind)

    def switch(self, name: str, default: bool) -> bool:
        stated = self.setting(name, bool)
        return default if stated is None else stated

    def per_token(self, name: str, default: float) -> list[float]:
        values = self.setting(name, array)
        if values is None:
            return [default] * len(self.pieces)
        if len(values) < len(self.pieces):
            raise ValueError(f"its tokenizer.ggml.{name} is shorter than its list of tokens")
        return list(values[: len(self.pieces)])

    def roles(self, **defaults: int) -> dict[str, int]:
        """Return the ids that the file gives roles, or that llama.cpp falls back on."""
        usable = {role: i for role, i in defaults.items() if i < len(self.pieces)}
        stated = {role: self._named(key) for role, key in _ROLE_KEYS.items()}
        return usable | {role: i for role, i in stated.items() if i is not None}

    def wrapping(self, roles: dict[str, int], adds_bos: bool) -> tuple[list[int], list[int]]:
        """Return the ids that go before and after a text."""
        before = [required(roles, "bos")] if self.switch("add_bos_token", adds_bos) else []
        after = [required(roles, "eos")] if self.switch("add_eos_token", False) else []
        return before, after

    def describe(self, info: Info, roles: dict[str, int]) -> Info:
        """Return `info` with what the header says of the model."""
        header = self.header
        architecture = header.get("general.architecture", str)
        window = header.get(f"{architecture}.context_length", int)
        rows = header.get(f"{architecture}.vocab_size", int)
        templates = {
            key.removeprefix(_TEMPLATE)[1:] or "default": template
            for key in header.values
            if f"{key}.".startswith(f"{_TEMPLATE}.") and (template := header.get(key, str))
        }
        return replace(
            info,
            notes=(*info.notes, *dict.fromkeys(self.notes)),
            # The unknown token is whichever the tokenizer itself has.
            roles={**{role: i for role, i in roles.items() if role != "unk"}, **info.roles},
            named_tokens={f"{role}_token": self.pieces[i] for role, i in roles.items()},
            stop_ids=tuple(sorted(self.stops | {roles["eos"]} if "eos" in roles else self.stops)),
            context_window=window if window and window > 0 else None,
            model_vocab_size=rows if rows and rows > 0 else len(self.pieces),
            chat_templates=templates,
        )

    def _of_type(self, *types: int) -> frozenset[int]:
        return frozenset(i for i, own in enumerate(self.types) if own in types)

    def _named(self, key: str) -> int | None:
        token_id = self.setting(f"{key}_token_id", int)
        if token_id is None or 0 <= token_id < len(self.pieces):
            return token_id
        self.notes.append(
            f"Its tokenizer.ggml.{key}_token_id is {token_id}, which has no token, so llama.cpp "
            "ignores it."
        )
        return None

    def _present(self, pieces: Sequence[str]) -> list[int]:
        return [self.ids[piece] for piece in pieces if piece in self.ids]

    def _retype_by_name(self) -> set[int]:
        """Overrule the file's types as llama.cpp does, and return the ids that end generation."""
        stops = set(self._present(rules.ENDS_GENERATION))
        control = set(stops)
        stops |= {i for i in map(self._named, ("eot", "eom")) if i is not None}
        for key, pieces in rules.INFILL.items():
            stated = self._named(key)
            guessed = self._present(pieces)[:1] if stated is None else []
            control.update(guessed)
            if key in ("fim_pad", "fim_rep", "fim_sep"):
                stops.update(guessed if stated is None else [stated])
        retyped = dict.fromkeys(control, CONTROL)
        retyped |= dict.fromkeys(self._present(rules.ALWAYS_READ), USER_DEFINED)
        # In the harmony format and its kin, <|end|> closes a message but not the answer.
        if self._present(["<|call|>", "<|calls|>"]) and self._present(["<|return|>", "<|flush|>"]):
            retyped |= dict.fromkeys(self._present(["<|end|>"]), USER_DEFINED)
        if "<|tool_response>" in self.ids:  # Gemma 4, to which this one is HTML
            retyped |= dict.fromkeys(self._present(["</s>"]), NORMAL)
        for token_id, kind in retyped.items():
            self.types[token_id] = kind
        return {i for i in stops if retyped.get(i, CONTROL) == CONTROL}

    def _typed(self) -> list[TypedToken]:
        """The file cannot say which tokens strip spaces, so llama.cpp goes by the model's name."""
        name = (self.header.get("general.name", str) or "").lower()
        is_phi = "phi-3" in name or "phi3" in name
        return [
            TypedToken(
                piece,
                i,
                special=kind != USER_DEFINED,
                lstrip="modern-bert" in name and piece == "[MASK]",
                rstrip=is_phi and piece not in ("<unk>", "<s>", "<|endoftext|>"),
            )
            for i, (piece, kind) in enumerate(zip(self.pieces, self.types, strict=True))
            if kind in _TYPED
        ]


def numbered(pieces: Sequence[str]) -> dict[str, int]:
    ids = {piece: i for i, piece in enumerate(pieces)}
    if len(ids) < len(pieces):
        twice = next(piece for i, piece in enumerate(pieces) if ids[piece] != i)
        raise ValueError(f"it has the token {twice[:40]!r} twice")
    return ids


def required(roles: dict[str, int], role: str) -> int:
    if role not in roles:
        raise ValueError(f"it needs a tokenizer.ggml.{_ROLE_KEYS[role]}_token_id, and has none")
    return roles[role]


def unmatched(name: str, setting: str, value: object) -> LoadError:
    return LoadError(
        f"{name} has tokenizer.ggml.{setting} = {value!r:.80}, for which tokcore cannot give "
        "llama.cpp's ids. Name the model that it was converted from."
    )
