"""What `benchmarks.corpus` compares with: only counting, with each library's quickest call.

python -m benchmarks.corpus_baseline FILE TOKENIZER...
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tokcore
from tokcore.backends.base import Tokenizer
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.sentencepiece.tokenizer import SentencePiece
from tokcore.backends.tiktoken.tokenizer import Tiktoken

CORES = len(os.sched_getaffinity(0))
CHUNK = 2_000_000  # characters to a call


def read(path: Path) -> list[str]:
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        texts: list[str] = pq.read_table(path, columns=["text"])["text"].to_pylist()
        return texts
    with path.open("rb") as file:
        return [json.loads(line)["text"] for line in file]


def chunks(texts: list[str]) -> list[list[str]]:
    found: list[list[str]] = [[]]
    size = 0
    for text in texts:
        if size > CHUNK:
            found.append([])
            size = 0
        found[-1].append(text)
        size += len(text)
    return found


def count(tokenizer: Tokenizer, parts: list[list[str]]) -> int:
    def of_chunk(texts: list[str]) -> int:
        if isinstance(tokenizer, HuggingFace):
            encodings = tokenizer.native.encode_batch_fast(texts, add_special_tokens=False)
            return sum(map(len, encodings))
        if isinstance(tokenizer, SentencePiece):
            return sum(map(len, tokenizer.native.Encode(texts, num_threads=CORES)))
        assert isinstance(tokenizer, Tiktoken)
        # Quicker than its batch call, which makes a task of each text and an object of each id.
        return sum(len(tokenizer.native.encode_to_numpy(t, disallowed_special=())) for t in texts)

    # Two chunks at a time, so that no core waits for the longest text of one.
    with ThreadPoolExecutor(CORES) as pool:
        return sum(pool.map(of_chunk, parts))


if __name__ == "__main__":
    everything = chunks(read(Path(sys.argv[1])))
    print(json.dumps([count(tokcore.load(name), everything) for name in sys.argv[2:]]))
