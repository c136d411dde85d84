"""What learning merges is compared with. It works as the `tokenizer-extension` toolkit does.

The library splits and encodes each document's words, and Python merges with a heap of pair counts.
"""

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice, pairwise

import tokenizers

Pair = tuple[str, str]


def baseline(native: tokenizers.Tokenizer, texts: list[str], merges: int) -> tokenizers.Tokenizer:
    split, tokenize = native.pre_tokenizer.pre_tokenize_str, native.model.tokenize
    found: Counter[tuple[str, ...]] = Counter()
    for text in texts:
        found.update(tuple(token.value for token in tokenize(word)) for word, _ in split(text))
    spec = json.loads(native.to_str())
    vocab = spec["model"]["vocab"]
    vocab |= {token["content"]: token["id"] for token in spec["added_tokens"]}
    for pair in islice(_merges(found), merges):
        vocab.setdefault("".join(pair), len(vocab))
        spec["model"]["merges"].append(pair)
    return tokenizers.Tokenizer.from_str(json.dumps(spec))


def _merges(found: Counter[tuple[str, ...]]) -> Iterable[Pair]:
    words, times = list(map(list, found)), list(found.values())
    counts: Counter[Pair] = Counter()
    places: defaultdict[Pair, set[int]] = defaultdict(set)
    for n, word in enumerate(words):
        for pair in pairwise(word):
            counts[pair] += times[n]
            places[pair].add(n)
    heap = [(-count, pair) for pair, count in counts.items()]
    heapq.heapify(heap)
    while heap:
        count, best = heapq.heappop(heap)
        if -count != counts[best]:
            heapq.heappush(heap, (-counts[best], best))
            continue
        yield best
        piece, fresh = "".join(best), set()
        for n in places.pop(best):
            word, at = words[n], 0
            for pair in pairwise(word):
                counts[pair] -= times[n]
            while at < len(word) - 1:
                if (word[at], word[at + 1]) == best:
                    word[at : at + 2] = [piece]
                at += 1
            for pair in pairwise(word):
                counts[pair] += times[n]
                if piece in pair:
                    places[pair].add(n)
                    fresh.add(pair)
        for pair in fresh:
            heapq.heappush(heap, (-counts[pair], pair))
