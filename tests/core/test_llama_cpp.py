"""GGUF tokenizers give the ids of llama.cpp's own program, in a few large calls."""

import random
import re
import sys
from functools import cache
from itertools import pairwise

import pytest
import regex
from gguf import TokenType

import tokcore
from tests.support import tokenizers as t
from tests.support.data import flores, real_family
from tests.support.gguf import (
    SHARED_FILES,
    byte_level,
    converted,
    llama_tokenize,
    shared_file,
    write_gguf,
)
from tests.support.texts import AWKWARD
from tokcore.backends.byte_level import to_byte_level
from tokcore.backends.gguf import rules

pytestmark = pytest.mark.slow

PARTS = [
    *AWKWARD,
    *map(chr, range(128)),
    *("I'LL", "'ſ", "'Re", "camelCase", "ÉcoleÉ", "\r\n", "\n\n", "1234567", "٣٤", "。", "、"),
    *("\u1680", "\u2003", "\u2028", "\u3000", "\U00013460", "\U0001ccf0", "\ua7cb", " ~", "~a"),
]


@cache
def characters():
    """Each that any version of Unicode has, but for most of the large, uniform blocks."""
    every = (chr(point) for point in range(sys.maxunicode + 1) if not 0xD800 <= point < 0xE000)
    assigned = regex.findall(r"[^\p{Cn}\p{Co}]", "".join(every))
    return [c for c in assigned if ord(c) % 50 == 0 or not regex.match(r"\p{Han}|\p{Hangul}", c)]


def generated(size, extra=()):
    pick = random.Random(size).choice
    return "".join(pick(pick([PARTS, PARTS, characters(), extra or PARTS])) for _ in range(size))


@cache
def large_text():
    prose = "\n".join(flores().groupby("language").nth([0, 300, 600]).text)
    # llama.cpp's own patterns overflow its stack on a long line.
    every = "".join(f"a{c}1" if ord(c) % 20 else f"a{c}1\n" for c in characters())
    return prose + generated(60_000) + every


@cache
def telling_vocabulary(text):
    """Any two neighbouring bytes of the text merge, so nearly any cut shows in the ids."""
    pairs = sorted(set(pairwise(to_byte_level(text.encode()))) - {("a", "b")})
    random.Random(0).shuffle(pairs)
    return byte_level(*map("".join, pairs), "Ġword", merges=list(map(" ".join, pairs)))


def assert_equal_ids(file, text, *switches):
    tokenizer = tokcore.load(file)
    for add_special, parse_special in switches or [(True, True)]:
        ours = tokenizer.encode(text, add_special, parse_special)
        theirs = llama_tokenize(file, text, add_special, parse_special)
        at = next((n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), 0)
        around = [
            [tokenizer.token(i).text for i in ids[max(at - 6, 0) : at + 6]]
            for ids in (ours, theirs)
        ]
        assert around[0] == around[1]
        assert (len(ours), hash(tuple(ours))) == (len(theirs), hash(tuple(theirs)))


@pytest.mark.parametrize("pre", rules.PRES, ids=lambda pre: pre.names[0])
def test_every_pattern_under_every_name(pre, tmp_path):
    short = generated(4_000) + " word "
    for name in [*pre.names, *([None] if "default" in pre.names else [])]:
        text = large_text() if name == pre.names[0] else short
        file = write_gguf(tmp_path / "x.gguf", telling_vocabulary(text) | {"pre": name})
        assert_equal_ids(file, text + " word")


def with_typed_tokens(file):
    typed = [v.piece for v in tokcore.load(file).vocabulary() if v.kind not in ("normal", "byte")]
    typed = typed[:60] + typed[-20:]
    return generated(15_000, [*typed, *(piece[:-1] for piece in typed), " ", "\n"])


@pytest.mark.parametrize("stem", SHARED_FILES)
def test_the_shared_files(stem):
    file = shared_file(stem)
    assert_equal_ids(file, large_text() + " " + "ab" * 700)
    assert_equal_ids(file, with_typed_tokens(file), (True, True), (False, False))


@pytest.mark.parametrize("model", ["llama", "gemma4"])
def test_gemmas_layouts(model, tmp_path):
    settings, others = converted(real_family("gemma3"), None)
    if model == "llama":  # a piece's id is its rank
        scores = [float(-i) for i in range(len(settings["tokens"]))]
        settings |= {"merges": None, "scores": scores, "add_space_prefix": False}
    else:  # only markup is typed, and llama.cpp adds BOS regardless
        kinds = zip(settings["tokens"], settings["token_type"], strict=True)
        settings["token_type"] = [kind if piece.strip() else 1 for piece, kind in kinds]
        settings["tokens"] = [piece.replace(" ", "▁") for piece in settings["tokens"]]
        settings["add_bos_token"] = False
    file = write_gguf(tmp_path / "gemma.gguf", settings | {"model": model}, **others)
    runs = "".join(f"a{space * length}" for space in " \n\t" for length in range(70))
    typed = generated(3_000, ["<bos>", "<end_of_turn>", "<table>", "</s>", "<unused7>", "\n"])
    assert_equal_ids(file, large_text()[:150_000] + runs + typed, (True, True), (False, False))


def test_a_vocabulary_that_lacks_some_bytes(tmp_path):
    settings, others = converted(t.hub_file(t.SMOLLM, "tokenizer.json").parent, "smollm")
    file = write_gguf(tmp_path / "smol.gguf", settings, **others)
    assert_equal_ids(file, generated(20_000, [".\x04.", "-\U00040000-"]))


def test_a_longer_token_wins_wherever_it_starts(tmp_path):
    words = {"<a>": 4, ">bc<": 4, "c<": 3, "<<a>>": 3, "[MASK]": 3, "": 4}
    settings = byte_level(*words, token_type=[1] * 257 + list(words.values()))
    file = write_gguf(tmp_path / "x.gguf", settings, **{"general.name": "A Modern-BERT"})
    parts = [*words, "[EMPTY_262]", *"<>abc \t\xa0"]
    text = "".join(random.Random(0).choices(parts, k=5_000))
    assert_equal_ids(file, text, (False, True), (False, False))


def named_tokens():
    """Vocabularies that between them have each token that llama.cpp knows by name."""
    for number in range(max(map(len, rules.INFILL.values()))):
        infill = [pieces[number % len(pieces)] for pieces in rules.INFILL.values()]
        # Some change the meaning of others, so each is also left out.
        stops = [p for n, p in enumerate(rules.ENDS_GENERATION) if not number or (n + number) % 3]
        yield [*infill, *stops, *rules.ALWAYS_READ, "<|other|>", "<|eot|>"]


@pytest.mark.parametrize("kind", [TokenType.NORMAL, TokenType.USER_DEFINED])
def test_tokens_that_it_knows_by_name(kind, tmp_path):
    for words in named_tokens():
        types = [1] * 257 + [int(kind)] * len(words)
        settings = byte_level(*words, token_type=types, eos_token_id=5)
        file = write_gguf(tmp_path / "x.gguf", settings)
        assert_equal_ids(file, " ".join(words), (False, True), (False, False))
        stops = re.findall(r"EOG token += (\d+)", llama_tokenize(file, "a", log=True))
        assert tokcore.load(file).info.stop_ids == tuple(sorted(map(int, stops)))
