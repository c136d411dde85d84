"""Every tokenizer that loads here gives its reference library's ids."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from hypothesis import given, settings

from tests.support import tokenizers as t
from tests.support.data import FAMILIES, SHARED, flores, in_many_languages, vectors
from tests.support.texts import SPECIAL, texts

NAMES = [*t.EVERY, *(pytest.param(name, marks=pytest.mark.slow) for name in FAMILIES)]
SWITCHES = [(add, parse) for add in (False, True) for parse in (False, True)]
SENTENCEPIECE_TWIN = {t.T5: t.T5_MODEL, t.XLMR: t.XLMR_MODEL}


@cache
def control_tokens(name):
    """For references that never parse typed special tokens: the maker's own list of them."""
    native = t.native(name)
    if name == "mistral-tekken":
        return {native.id_to_piece(i): i for i in native.special_ids}
    model = native._model if name == "mixtral-8x7b" else native
    special = (i for i in range(100) if model.is_control(i) or model.is_unknown(i))
    return {model.id_to_piece(i): i for i in special}


@cache
def control_pattern(name):
    return re.compile(f"({'|'.join(map(re.escape, control_tokens(name)))})")


def expected(name, text, add_special, parse_special):
    native = t.native(name)
    allowed = "all" if parse_special else set()
    if name.startswith("llama-"):
        return native.encode(text, bos=add_special, eos=False, allowed_special=allowed)
    if name in t.OPENAI:
        return native.encode(text, allowed_special=allowed, disallowed_special=())
    if name in t.EMBEDDED or name.endswith(".model"):
        ids = []
        for n, part in enumerate(control_pattern(name).split(text) if parse_special else [text]):
            ids += [control_tokens(name)[part]] if n % 2 else t.reference_ids(name, part)
        if not add_special:
            return ids
        if name in t.EMBEDDED:
            return native.encode("", bos=True, eos=False) + ids
        if name == t.T5_MODEL:
            return ids + native.encode("", add_eos=True)
        return native.encode("", add_bos=True) + ids
    # DeepSeek asks for its BOS in tokenizer_config.json alone, which the library does not read.
    bos = [native.token_to_id("<｜begin▁of▁sentence｜>")] if name == "deepseek_v3" else []
    native.encode_special_tokens = not parse_special
    try:
        ids = native.encode(text, add_special_tokens=add_special).ids
        return bos + ids if add_special else ids
    finally:
        native.encode_special_tokens = False


def check(name, text):
    for add_special, parse_special in SWITCHES:
        # There the library is wrong: see test_control_pieces_stay_text_with_parsing_off.
        if not parse_special and name in SENTENCEPIECE_TWIN and re.search("</?s>|<unk>", text):
            continue
        ids = t.load(name).encode(text, add_special=add_special, parse_special=parse_special)
        assert ids == expected(name, text, add_special, parse_special), (text, add_special)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60)
@given(text=texts())
def test_generated_unicode(name, text):
    check(name, text)


@pytest.mark.parametrize("name", NAMES)
def test_typed_special_tokens_and_llama_cpp_inputs(name):
    awkward = [text for text, _ in vectors("gpt-2")] if SHARED.exists() else []
    for text in [*(f"a{s}b {s} {s}" for s in SPECIAL), *awkward]:
        check(name, text)


@pytest.mark.parametrize("name", NAMES)
def test_lines_in_many_languages(name):
    for text in in_many_languages():
        check(name, text)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_all_of_flores(name):
    """Each line once, in documents of 100 lines, which take the four settings in turn.

    The real families are slow, and add no library to the others, so they get every tenth.
    """
    lines = flores().text.tolist()
    for number, start in enumerate(range(0, len(lines), 1_000 if name in FAMILIES else 100)):
        text, switches = "\n".join(lines[start : start + 100]), SWITCHES[number % 4]
        assert t.load(name).encode(text, *switches) == expected(name, text, *switches)


@pytest.mark.parametrize(
    ("stem", "name"), [("gpt-2", t.GPT2), ("llama-bpe", "llama-3"), ("bert-bge", t.BERT_UNCASED)]
)
def test_llama_cpp_vectors(stem, name):
    pairs = vectors(stem)
    assert len(pairs) == 46
    assert [t.load(name).encode(text) for text, _ in pairs] == [ids for _, ids in pairs]


@pytest.mark.parametrize(("name", "twin"), SENTENCEPIECE_TWIN.items())
@pytest.mark.parametrize("text", ["a</s>b", "x <s> y </s>", "<unk>", "＜/s＞ wide"])
def test_control_pieces_stay_text_with_parsing_off(name, twin, text):
    """`tokenizers` still emits `</s>` here. SentencePiece, which trained the model, does not."""
    model = t.native(twin)
    tokens = t.load(name).tokenize(text, parse_special=False).tokens
    assert [token.piece for token in tokens] == model.id_to_piece(model.encode(text))


@pytest.mark.parametrize("name", t.EMBEDDED)
def test_embedded_special_tokens_are_the_makers(name):
    native = t.native(name)
    theirs = native.special_tokens if name.startswith("llama-") else control_tokens(name)
    ours = t.load(name).vocabulary()
    assert {v.piece: v.id for v in ours if v.kind in ("special", "unknown")} == theirs
    assert t.load(name).vocab_size == native.n_words


def test_threads_with_different_switches_do_not_disturb_each_other():
    text = "<|im_start|>user " * 20
    jobs = SWITCHES * 200
    wanted = {switches: expected(t.SMOLLM, text, *switches) for switches in SWITCHES}
    with ThreadPoolExecutor(4) as pool:
        got = pool.map(lambda switches: t.load(t.SMOLLM).encode(text, *switches), jobs)
    assert list(got) == [wanted[switches] for switches in jobs]
