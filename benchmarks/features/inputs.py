"""The files that the features run on: Python's own help topics and source, never repeated."""

import json
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

import pandas as pd

import tokcore

GPT2 = "openai-community/gpt2"
ROBERTA = "FacebookAI/roberta-base"
BERT = "google-bert/bert-base-cased"
XLMR = "FacebookAI/xlm-roberta-base"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
FORMATS = ("txt", "csv", "json", "jsonl", "parquet", "xlsx")
WORDS = (" isinstance", " kwargs", "ternat")
MOST_TOKENS, NEW_TOKENS = 256, 1_000
_DOCUMENT = 1_000


@dataclass(frozen=True)
class Size:
    name: str
    characters: int  # of a text
    corpus_bytes: int
    messages: int
    vocabulary: str


SMALL = Size("small", 2_000, 50_000, 4, BERT)
USUAL = Size("usual", 20_000, 1_000_000, 20, GPT2)
LARGE = Size("large", 200_000, 10_000_000, 200, XLMR)


def _source() -> Iterator[str]:
    for file in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" not in file.parts:
            # A workbook cannot hold control characters, and takes "=" for a formula.
            text = file.read_text("utf-8", "ignore").replace("=", "≈")
            yield "".join(c for c in text if c >= " " or c == "\n")


def write(folder: Path, size: Size) -> None:
    folder.mkdir()
    prose = "\n".join(topics.values())[-size.characters :]
    (folder / "text.txt").write_text(prose, "utf-8")
    (folder / "ids.json").write_text(json.dumps(tokcore.load(GPT2).encode(prose)))
    step = size.characters // size.messages
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": prose[n * step : (n + 1) * step].strip()}
        for n in range(size.messages)
    ]
    (folder / "chat.json").write_text(json.dumps(messages))

    documents: list[str] = []
    for text in _source():
        documents += (text[at : at + _DOCUMENT] for at in range(0, len(text), _DOCUMENT))
        if len(documents) * _DOCUMENT >= size.corpus_bytes:
            break
    frame = pd.DataFrame({"text": documents[: size.corpus_bytes // _DOCUMENT]})
    frame.insert(0, "id", range(len(frame)))
    (folder / "corpus.txt").write_text("".join(frame["text"]), "utf-8")
    frame.to_csv(folder / "corpus.csv", index=False)
    frame.to_json(folder / "corpus.json", orient="records")
    frame.to_json(folder / "corpus.jsonl", orient="records", lines=True)
    frame.to_parquet(folder / "corpus.parquet")
    frame.to_excel(folder / "corpus.xlsx", index=False)

    (folder / "repo").mkdir()
    for start in range(0, len(frame), 10):
        text = "".join(frame["text"][start : start + 10])
        (folder / f"repo/{start}.py").write_text(text, "utf-8")
    with (folder / "chats.jsonl").open("w", encoding="utf-8") as file:
        for text in frame["text"]:
            turns = {"user": text[:300].strip(), "assistant": text[300:].strip()}
            messages = [{"role": role, "content": said} for role, said in turns.items()]
            print(json.dumps({"messages": messages}), file=file)
