import csv
import gc
import io
import json
import weakref
from functools import cache

import pyarrow as pa
import pytest
import regex
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.support.data import cases
from tests.support.tokenizers import (
    BERT,
    GPT2,
    GPT2_RANKS,
    SMOLLM,
    T5,
    T5_MODEL,
    XLMR,
    load,
    native,
)
from tokcore import LimitError, TokcoreError, vocab
from tokcore.child import children
from tokcore.operations.vocabulary import card, makeup, overlap, variants
from tokcore.operations.vocabulary.index import index
from tokcore.operations.vocabulary.scripts import LABELS, scripts

MIXTRAL = "mixtral-8x7b"


@cache
def gpt2_bytes():
    """By id, from tiktoken's reading of GPT-2's files."""
    ranks = load(GPT2_RANKS).native
    return [ranks.decode_single_token_bytes(i) for i in range(50257)]


def pieces(matches):
    return {row["piece"]: row["id"] for row in matches.rows()}


@pytest.mark.parametrize("name", [GPT2, GPT2_RANKS])
def test_every_id_keeps_its_row(name):
    expected = cases("vocab-export")[0]["expected"]
    everything = vocab(load(name))
    rows = list(csv.DictReader(io.StringIO(everything.to_csv(), newline="")))
    assert len(rows) == len({row["bytes"] for row in rows}) == expected["rows"]
    assert [bytes.fromhex(row["bytes"]) for row in rows] == gpt2_bytes()
    assert len(vocab(load(name), kinds=["byte"])) == expected["not_valid_utf8"]
    assert len(vocab(load(name), "é")) == expected["tokens_containing_query"]


def test_readable_text_stands_beside_the_raw_piece():
    expected = cases("raw-piece-display")[0]["expected"]
    rows = {row["id"]: row for row in vocab(load(GPT2), str(expected["ids"]), "id").rows()}
    assert [rows[i]["text"] for i in expected["ids"]] == expected["readable"]
    assert [rows[i]["piece"] for i in expected["ids"]] == expected["raw_pieces"]


@pytest.mark.parametrize("name", [T5, T5_MODEL])
def test_one_text_with_two_ids(name):
    found = vocab(load(name), "light", "exact")
    assert pieces(found) == cases("same-text-two-ids")[0]["expected"]["exact_matches"]
    assert [row["boundary"] for row in found.rows()] == ["word start", "continuation"]


def test_a_word_start_mark_need_not_be_typed_but_a_space_must():
    assert pieces(vocab(load(BERT), "light", "exact")).keys() == {"light", "##light"}
    assert pieces(vocab(load(BERT), " light", "exact")).keys() == {"light"}
    assert {"▁lights", "lights"} <= pieces(vocab(load(MIXTRAL), "light", "prefix")).keys()
    assert pieces(vocab(load(GPT2), "light", "exact")).keys() == {"light"}
    assert pieces(vocab(load(GPT2), " light", "exact")).keys() == {"Ġlight"}


def test_a_word_end_mark_need_not_be_typed(tmp_path):
    model = tokenizers.models.BPE({"a": 0, "a</w>": 1, "b": 2}, [], end_of_word_suffix="</w>")
    clip = tokenizers.Tokenizer(model)
    clip.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    clip.save(str(tmp_path / "tokenizer.json"))
    assert vocab(str(tmp_path), "a", "exact").ids == [0, 1]


TESTS = {
    "contains": bytes.__contains__,
    "exact": bytes.__eq__,
    "prefix": bytes.startswith,
    "suffix": bytes.endswith,
}


@settings(max_examples=40)
@given(st.text("aeTx \\é’.\n", min_size=1, max_size=3), st.sampled_from(list(TESTS)))
def test_search_equals_a_plain_loop(query, mode):
    expected = [i for i, data in enumerate(gpt2_bytes()) if TESTS[mode](data, query.encode())]
    assert vocab(load(GPT2), query, mode).ids == expected


def test_hex_escapes_are_not_text():
    gpt2 = load(GPT2)
    assert not vocab(gpt2, "\\xe2") and not vocab(gpt2, "xe2", "regex")
    assert not vocab(gpt2, "\ufffd", "regex", kinds=["byte"], max_length=1)
    expected = [i for i, data in enumerate(gpt2_bytes()) if b"\xe2\x89" in data]
    for query in ("e2 89", "E289", "\\xe2\\x89", "<0xE2><0x89>"):
        assert vocab(gpt2, query, "hex").ids == expected != []


def test_case_is_ignored_in_any_script():
    found = pieces(vocab(load(MIXTRAL), "ПРО", "exact", ignore_case=True))
    assert found.keys() == {"▁про", "▁Про", "про", "Про"} & set(native(MIXTRAL).vocab())
    assert len(found) > 2


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"^\w{5}$", r"^\W+$", r"[\d\s]\S", r"\.$", r"\p{Han}", r"(?i)ÜB", r"[$\]]", r"\\w"),
        *(r"\bна\b", r"(.)\1{3}", r"^[^\W\d]{,1}$"),
    ],
)
def test_a_regex_means_what_it_does_in_python(pattern):
    model = native(MIXTRAL)._model
    texts = {i: model.id_to_piece(i).replace("▁", " ") for i in range(259, 32000)}
    texts |= {3 + byte: chr(byte) for byte in range(128)}
    found = [i for i in vocab(load(MIXTRAL), pattern, "regex").ids if i in texts]
    assert found == sorted(i for i, text in texts.items() if regex.search(pattern, text))


def test_a_regex_ignores_case_as_python_does():
    """`I` matches the Turkish `İ` too, which other engines leave out."""
    model = native("llama-3").model
    texts = map(model.decode_single_token_bytes, range(model.n_vocab))
    search = regex.compile("I", regex.IGNORECASE).search
    expected = [i for i, data in enumerate(texts) if search(data.decode(errors="replace"))]
    assert vocab(load("llama-3"), "I", "regex", ignore_case=True).ids == expected
    assert len(expected) == 36_021


def test_a_regex_searches_the_vocabularies_that_it_is_given():
    one, other = load(MIXTRAL), load("llama-3")
    for chosen in ([one], [other, one], [one, other], [one]):
        assert vocab(chosen, "ight", "regex").rows() == vocab(chosen, "ight").rows()


def test_one_child_serves_search_after_search():
    vocab(load(MIXTRAL), "a", "regex")
    before = set(children())
    with pytest.raises(TokcoreError, match="not a valid"):
        vocab(load(MIXTRAL), "(", "regex")
    assert vocab(load(MIXTRAL), "^light$", "regex")
    assert set(children()) <= before


@pytest.mark.parametrize(
    ("pattern", "error", "message"),
    [
        ("(", TokcoreError, "missing \\)"),
        ("((a{1000}){1000}){1000}", LimitError, "memory|limit"),
        (r"^(.|.|.|.)*\b\d$", LimitError, "limit of 1 seconds"),
    ],
)
def test_a_bad_or_slow_regex_gets_a_message(pattern, error, message, monkeypatch):
    monkeypatch.setenv("TOKCORE_LIMIT_REGEX_SECONDS", "1" if error is LimitError else "20")
    with pytest.raises(error, match=message):
        vocab(load(GPT2), pattern, "regex")


def test_ids_and_ranges():
    found = vocab(load(GPT2), "7, 10 - 12 50255- 99999999", "id")
    assert found.ids == [7, 10, 11, 12, 50255, 50256]


@pytest.mark.parametrize(
    ("query", "mode"), [("x", "id"), ("9-3", "id"), ("-100", "id"), ("e", "hex"), ("a", "glob")]
)
def test_bad_queries(query, mode):
    with pytest.raises(TokcoreError, match="is not"):
        vocab(load(MIXTRAL), query, mode)


def test_scripts():
    expected = {
        " naïve": "Latin",
        "が好き": "Hiragana",
        "猫。": "Han",
        "aб": "Mixed",
        "ि": "Devanagari",
        " 12.": "Digits",
        "🦊": "Emoji",
        "\n ": "Whitespace",
        "ᚠ": "Other script",
    }
    assert [LABELS[n] for n in scripts(pa.array(expected))] == list(expected.values())


def test_filters_sorting_and_pages():
    both = [load(GPT2), load(MIXTRAL)]
    found = vocab(both, scripts=["cyrillic"], min_length=2, max_length=4).sorted("length", True)
    frame = found.to_dataframe()
    assert set(frame.tokenizer) == {GPT2, MIXTRAL}
    assert frame.length.is_monotonic_decreasing and set(frame.length) == {2, 3, 4}
    assert frame.text.str.contains("[\u0400-\u04ff]").all()
    assert json.loads(found.to_json()) == found.rows()
    assert found[100:103].rows() == found.rows()[100:103]
    for column in ("text", "kind", "script"):
        assert vocab(both, "ü").sorted(column).to_dataframe()[column].is_monotonic_increasing


def test_variants_and_logit_bias():
    reference = native(GPT2)
    found = variants(load(GPT2), "hello")
    forms = ["hello", " hello", "Hello", " Hello", "HELLO", " HELLO"]
    ids = [reference.encode(form).ids for form in forms]
    assert [[token.id for token in variant.tokens] for variant in found.variants] == ids
    assert found.logit_bias(-100) == {str(one[0]): -100 for one in ids if len(one) == 1}
    assert {"659", "2242"} <= variants(load(T5), "light").logit_bias(5).keys()
    assert variants(load(T5), "{").logit_bias() == {}  # never the unknown token


def test_variants_leave_out_a_piece_that_continues_a_word():
    cat, continuing = map(native(BERT).token_to_id, ("cat", "##cat"))
    banned = variants(load(BERT), "cat").logit_bias()
    assert continuing and str(cat) in banned and str(continuing) not in banned


def test_the_card_labels_each_size():
    expected = cases("vocab-size")[0]["expected"]
    sizes = {size.label: size.value for size in card(load(T5)).sizes}
    assert sizes["Tokens"] == expected["tokenizer_len"]
    assert sizes["Embedding rows"] == expected["config_vocab_size"]
    assert card(load(T5_MODEL)).sizes[0].value == expected["sentencepiece_len"]
    sizes = {size.label: size.value for size in card(load("cl100k_base")).sizes}
    assert (sizes["Tokens"], sizes["Highest id + 1"]) == (100_261, 100_277)


def test_the_card_shows_missing_bytes_and_roles():
    smol = card(load(SMOLLM))
    missing = cases("silent-drop")[0]["expected"]["byte_values_missing_from_vocab"]
    assert bytes(smol.missing_bytes).hex(" ").split() == missing
    assert smol.facts["Token 0"] == "<|endoftext|> (0)"
    assert {"eos", "pad"} <= {
        role for s in smol.special if s.id == 2 for role in s.roles.split(", ")
    }
    assert "lowercase=false" in card(load(BERT)).facts["Normaliser"]


@pytest.mark.slow
def test_overlap_is_by_bytes():
    gpt2, xlmr = load(GPT2), load(XLMR)
    row = overlap([gpt2, xlmr]).rows()[0]
    theirs = {piece.replace("▁", " ").encode() for piece in native(XLMR).get_vocab()}
    assert row["shared"] == len(theirs.intersection(gpt2_bytes())) == pytest.approx(17_600, abs=50)
    assert row["shared_spellings"] == 5_945
    assert len(vocab(gpt2, not_in=xlmr)) == row["only_a"]


def test_overlap_of_several_is_that_of_each_pair():
    names = [GPT2, BERT, SMOLLM, T5]
    pieces = {name: native(name).get_vocab().keys() for name in names}
    rows = overlap(map(load, names)).rows()
    assert len(rows) == 12
    for row in rows:
        assert row["shared_spellings"] == len(pieces[row["a"]] & pieces[row["b"]])


def test_makeup_counts_every_token():
    for by in ("script", "kind", "length"):
        assert makeup(load(GPT2), by).to_dataframe().tokens.sum() == 50_257


def test_the_table_goes_with_its_tokenizer():
    tokenizer = tokcore.load(MIXTRAL)
    table = weakref.ref(index(tokenizer))
    vocab(tokenizer, "a", "regex")
    del tokenizer
    gc.collect()
    assert table() is None


def test_command(cli):
    every = cli("vocab", "-t", MIXTRAL, "e", "--format", "json").json
    assert len(every) == 1 + sum("e" in piece for piece in native(MIXTRAL).vocab()[259:])
    assert {"id", "piece", "text", "bytes", "kind"} <= every[0].keys()
    limited = cli("vocab", "-t", MIXTRAL, "e", "--limit", 2, "--format", "json")
    assert limited.json == every[:2] and "Showing 2 of" in limited.err
    assert "word start" in cli("vocab", "-t", MIXTRAL, "light", "--mode", "exact").out
    assert cli("vocab", "-t", MIXTRAL, "light", "--logit-bias", -100).json["2061"] == -100
    assert "32000" in cli("vocab", "-t", MIXTRAL, "--card").out
    assert cli("vocab", "-t", MIXTRAL, "zzzz", "--format", "json").json == []
    assert cli("vocab", "-t", MIXTRAL, "--overlap").status == 2
