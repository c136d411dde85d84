"""The scripts that someone would write instead. Each gives what it would print.

    python -m benchmarks.features.scripts SCRIPT ARGUMENT...

They do less than tokcore does: no losses, kinds, word counts, masks or warnings.
"""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer


def _fresh(name: str) -> Any:
    return Tokenizer.from_pretrained(name)


_loaded = cache(_fresh)


@cache
def _auto(name: str) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def _text(path: str) -> str:
    return Path(path).read_bytes().decode()


def _documents(path: str) -> list[str]:
    return [json.loads(line)["text"] for line in Path(path).read_bytes().splitlines()]


def _ids(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    return [found.ids for found in tokenizer.encode_batch(texts, add_special_tokens=False)]


def load(name: str) -> object:
    return len(_fresh(name).encode("Hello").ids)


def count_with_auto(name: str) -> object:
    return len(_auto(name).encode("Hello"))


def count(name: str, path: str) -> object:
    return len(_loaded(name).encode(_text(path)).ids)


def encode(name: str, path: str) -> object:
    found = _loaded(name).encode(_text(path))
    tokens = zip(found.ids, found.tokens, found.offsets, strict=True)
    return [{"id": i, "piece": piece, "start": a, "end": b} for i, piece, (a, b) in tokens]


def decode(name: str, path: str) -> object:
    return _loaded(name).decode(json.loads(_text(path)), skip_special_tokens=False)


def explain(name: str, path: str) -> object:
    tokenizer = _loaded(name)
    normalised = tokenizer.normalizer.normalize_str(_text(path))
    chunks = tokenizer.pre_tokenizer.pre_tokenize_str(normalised)
    return [
        (chunk, [token.value for token in tokenizer.model.tokenize(chunk)]) for chunk, _ in chunks
    ]


def compare(path: str, *names: str) -> object:
    text, rows = _text(path), []
    for tokenizer in map(_loaded, names):
        ids = tokenizer.encode(text, add_special_tokens=False).ids
        rows.append((len(ids), len(ids) / len(text), tokenizer.decode(ids) == text))
    return rows


def diff(a: str, b: str, path: str) -> object:
    first, second, texts = _loaded(a), _loaded(b), _documents(path)
    pairs = zip(texts, _ids(first, texts), _ids(second, texts), strict=True)
    return first.get_vocab() == second.get_vocab(), [text for text, x, y in pairs if x != y][:5]


def corpus(name: str, path: str) -> object:
    if path.endswith(".txt"):
        return count(name, path)
    import pandas as pd

    readers: dict[str, Any] = {
        ".csv": lambda file: pd.read_csv(file, dtype=str, keep_default_na=False),
        ".json": pd.read_json,
        ".jsonl": lambda file: pd.read_json(file, lines=True),
        ".parquet": pd.read_parquet,
        ".xlsx": lambda file: pd.read_excel(file, dtype=str, keep_default_na=False),
    }
    texts = readers[Path(path).suffix](path)["text"].tolist()
    return sum(map(len, _ids(_loaded(name), texts))), sum(map(len, texts))


@cache
def _decoded(name: str) -> list[str]:
    tokenizer = _loaded(name)
    return list(tokenizer.decode_batch([[i] for i in range(tokenizer.get_vocab_size())]))


def vocabulary(name: str, query: str) -> object:
    return [(i, text) for i, text in enumerate(_decoded(name)) if query in text]


def overlap(a: str, b: str) -> object:
    return len(set(_decoded(a)) & set(_decoded(b)))


def extend(name: str, path: str, *words: str) -> object:
    old, new, texts = _loaded(name), _fresh(name), _documents(path)
    new.add_tokens(list(words))
    before, after = _ids(old, texts), _ids(new, texts)
    longer = sum(len(y) > len(x) for x, y in zip(before, after, strict=True))
    broken = sum(x != y for x, y in zip(texts, new.decode_batch(after), strict=True))
    return sum(map(len, before)), sum(map(len, after)), longer, broken


def chat(name: str, path: str) -> object:
    """With no generation block in the template, a mask means encoding up to each message."""
    messages = json.loads(_text(path))
    render = _auto(name).apply_chat_template
    ends = [
        len(render(messages[:end], add_generation_prompt=end % 2 == 1)["input_ids"])
        for end in range(1, len(messages))
    ]
    return render(messages)["input_ids"], ends


def export(name: str, path: str) -> object:
    import pandas as pd

    return pd.DataFrame(encode(name, path)).to_csv(index=False)  # type: ignore[call-overload]


def truncate(name: str, path: str, most: str) -> object:
    text = _text(path)
    return text[: _loaded(name).encode(text).offsets[int(most) - 1][1]]


def folder(name: str, path: str) -> object:
    files = sorted(map(str, Path(path).iterdir()))
    counts = map(len, _ids(_loaded(name), list(map(_text, files))))
    return sorted(zip(counts, files, strict=True), reverse=True)


def rows(name: str, path: str, output: str) -> object:
    import pandas as pd

    counts = list(map(len, _ids(_loaded(name), _documents(path))))
    pd.DataFrame({"tokens": counts}).to_csv(output)
    return sum(counts)


def audit(name: str, path: str) -> object:
    chats = [json.loads(line)["messages"] for line in Path(path).read_bytes().splitlines()]
    ids = _auto(name).apply_chat_template(chats, return_dict=False)
    return [line for line, one in enumerate(ids) if len(one) > 512]


def learn(name: str, path: str, size: str) -> object:
    from benchmarks.train_baseline import baseline

    old, texts = _loaded(name), _documents(path)
    unseen = texts[::10]
    new = baseline(old, [text for n, text in enumerate(texts) if n % 10], int(size))
    return [sum(map(len, _ids(tokenizer, unseen))) for tokenizer in (old, new)]


def train(name: str, path: str, size: str) -> object:
    old, texts = _auto(name), _documents(path)
    seen = [text for n, text in enumerate(texts) if n % 10]
    new = old.train_new_from_iterator([seen], int(size), show_progress=False)
    return [sum(map(len, tokenizer(texts[::10])["input_ids"])) for tokenizer in (old, new)]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
