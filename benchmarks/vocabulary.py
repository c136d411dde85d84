"""Vocabulary search against pandas, and how soon a bad or slow regex gets its message.

Run it as `python -m benchmarks.vocabulary [TOKENIZER]`.
"""

import sys
import time
from functools import partial

import pandas as pd

import tokcore
from benchmarks.harness import seconds
from tokcore import limits
from tokcore.operations.vocabulary.index import index

PAGE = 100  # rows, which both sides make
# Each query, its mode, whether case is ignored, and the same query as a regex where it needs one.
SEARCHES = [
    ("e", "contains", False, None),
    (" the", "contains", False, None),
    ("é", "contains", False, None),
    ("ость", "contains", False, None),
    ("Light", "contains", True, None),
    ("light", "exact", False, "^ ?light$"),
    ("un", "prefix", False, "^ ?un"),
    ("ing", "suffix", False, "ing$"),
    (r"^\d{4}$", "regex", False, r"^\d{4}$"),
    (r"(?:ab|cd).*ing$", "regex", False, r"(?:ab|cd).*ing$"),
    (r"^ \w+tion$", "regex", False, r"^ \w+tion$"),
    ("q(?!u)", "regex", False, "q(?!u)"),
]
HOSTILE = ["(", "((a{1000}){1000}){1000}", r"^(.|.|.|.)*\b\d$", r"(.*){20}(\w*){2}x"]


def main(name: str) -> None:
    tokenizer = tokcore.load(name)
    print(f"{name}: first use builds the table in {seconds(partial(index, tokenizer), 1):.2f} s")
    print(f"The table takes {index(tokenizer).table.nbytes / limits.MB:.1f} MB")
    frame = tokcore.vocab(tokenizer).to_dataframe().astype({"text": object})

    def ours(query: str, mode: str, ignore_case: bool) -> object:
        return tokcore.vocab(tokenizer, query, mode, ignore_case=ignore_case)[:PAGE].rows()

    def theirs(query: str, is_regex: bool, ignore_case: bool) -> pd.DataFrame:
        return frame[frame["text"].str.contains(query, not ignore_case, regex=is_regex)][:PAGE]

    print("Targets: under 50 ms, and at most 0.5x the time of pandas' str.contains.")
    for query, mode, ignore_case, pattern in SEARCHES:
        own = seconds(partial(ours, query, mode, ignore_case), 9)
        other = seconds(partial(theirs, pattern or query, bool(pattern), ignore_case))
        label = f"{mode} {query!r}, any case" if ignore_case else f"{mode} {query!r}"
        print(f"  {label:<36}{own * 1000:7.1f} ms {own / other:6.2f}x")
    print(f"Target: an answer or a message within {limits.REGEX_SECONDS.value} s.")
    for pattern in HOSTILE:
        start = time.perf_counter()
        try:
            answer = repr(tokcore.vocab(tokenizer, pattern, "regex"))
        except tokcore.TokcoreError as error:
            answer = str(error).partition(".")[0]
        print(f"  {pattern:<28}{time.perf_counter() - start:5.2f} s  {answer}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "FacebookAI/xlm-roberta-base")
