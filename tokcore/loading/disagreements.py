"""Where a model's configuration and its vocabulary do not fit each other."""

from collections.abc import Iterator

from tokcore.backends.base import Tokenizer
from tokcore.backends.config import Config
from tokcore.text import counted

_DISAGREE = "The configuration and the vocabulary disagree"


def disagreements(tokenizer: Tokenizer, config: Config) -> list[str]:
    """Return a note for each kind that there is."""
    checks = (_added_tokens, _named_tokens, _numbered_tokens)
    return [note for check in checks for note in check(tokenizer, config)] + [*_rows(tokenizer)]


def _added_tokens(tokenizer: Tokenizer, config: Config) -> Iterator[str]:
    declared = {i: token["content"] for i, token in config.added_tokens.items()}
    present = tokenizer.entries([i for i in declared if i in tokenizer])
    pieces = {i: piece for some in present for i, piece in zip(some.ids, some.pieces, strict=True)}
    if wrong := [i for i, text in declared.items() if pieces.get(i) != text]:
        first = wrong[0]
        yield (
            f"{_DISAGREE} on the ids of {counted(len(wrong), 'added token')}: {declared[first]} "
            f"should be {first}, which here is {pieces.get(first, 'no token')}."
        )


def _named_tokens(tokenizer: Tokenizer, config: Config) -> Iterator[str]:
    roles = tokenizer.info.roles
    for role, text in config.role_tokens.items():
        is_found = role in roles and tokenizer.token(roles[role]).piece == text
        # The unknown token has its role only where the tokenizer emits it.
        if not is_found and role != "unk":
            yield f"{_DISAGREE}: its {role}_token is {text}, which has no such role here."


def _numbered_tokens(tokenizer: Tokenizer, config: Config) -> Iterator[str]:
    files = {"config.json": config.language_model, "generation_config.json": config.generation}
    for file, settings in files.items():
        for key in ("bos_token_id", "eos_token_id", "pad_token_id"):
            given = (settings or {}).get(key)
            ids = given if isinstance(given, list) else [given]
            # A negative id means that there is none.
            if absent := [i for i in ids if isinstance(i, int) and i >= 0 and i not in tokenizer]:
                yield f"{_DISAGREE}: {file} has the {key} {absent[0]}, which has no token."


def _rows(tokenizer: Tokenizer) -> Iterator[str]:
    rows = tokenizer.info.model_vocab_size
    if rows and tokenizer.id_limit > rows:
        past = [i for i in tokenizer.token_ids() if i >= rows]
        yield (
            f"The model has {rows:,} embedding rows, which leaves {counted(len(past), 'token')} "
            f"without one, from {tokenizer.token(past[0]).piece} ({past[0]}) on. A text that gets "
            "such an id makes the model fail."
        )
