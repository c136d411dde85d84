import json
import shutil

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import tokcore
from tests.support import edited
from tests.support.data import cases
from tests.support.hub import tiny_tokenizer
from tests.support.tokenizers import (
    BERT,
    GPT2,
    GPT2_RANKS,
    SMOLLM,
    T5,
    XLMR,
    XLMR_MODEL,
    hub_file,
    load,
    native,
    reference_ids,
)
from tokcore.operations.diff.shrink import shrink


@pytest.fixture
def changed(tmp_path):
    """A copy of a hub tokenizer's folder, after `edit(tokenizer_json, config)`."""

    def make(name, edit):
        for file in ("tokenizer.json", "tokenizer_config.json", "config.json"):
            shutil.copyfile(hub_file(name, file), tmp_path / file)
        paths = tmp_path / "tokenizer.json", tmp_path / "tokenizer_config.json"
        contents = [json.loads(path.read_bytes()) for path in paths]
        edit(*contents)
        for path, content in zip(paths, contents, strict=True):
            path.write_text(json.dumps(content))
        return tokcore.load(tmp_path)

    return make


@given(st.text("abc"), st.text("abc"), st.text("abc"))
def test_shrinking_keeps_only_the_cause(before, between, after):
    text = f"{before}X{between}Y{after}"
    texts = [text, "YX", text[::-1]]
    found = shrink(texts, lambda some: ["X" in each and "Y" in each for each in some])
    assert found == ["XY", "YX", "YX"]


@pytest.mark.parametrize("lies", [False, True])
def test_a_large_corpus_gives_the_same_on_the_engines(lies, monkeypatch):
    from tokcore.counting.bpe import BpeEngine

    pair, texts = (load(GPT2), load(SMOLLM)), [f"the word {n}" for n in range(300)] + ["the"] * 9
    calls, honest = [], BpeEngine.encode

    def encode(engine, texts):
        calls.append(len(texts))
        ids, lost = honest(engine, texts)
        return ids._replace(values=ids.values + lies), lost

    monkeypatch.setattr(BpeEngine, "encode", encode)
    slow = tokcore.diff(*pair, texts)
    assert not calls
    monkeypatch.setattr("tokcore.operations.diff.behaviour.LOT", 3_000)
    fast = tokcore.diff(*pair, texts)
    assert calls
    assert (fast.checked, fast.examples) == (slow.checked, slow.examples)
    splits = [[native(n).encode(text).tokens for n in (GPT2, SMOLLM)] for text in texts]
    assert fast.checked[0].split_differently == sum(a != b for a, b in splits)


def test_smollm_and_its_auto_form_differ_on_a_short_input(cli):
    case = cases("loader-mismatch")[0]
    auto = f"auto:{SMOLLM}"
    assert load(SMOLLM).encode(case["input"]) == case["expected"]["tokenizer_json_ids"]
    assert load(auto).encode(case["input"]) == case["expected"]["autotokenizer_ids"]
    outcome = cli("diff", SMOLLM, auto, "--format", "json")
    assert (outcome.status, outcome.json["same"]) == (1, False)
    assert outcome.json["examples"]
    for example in outcome.json["examples"]:
        assert len(example["text"]) < 5
        assert example["a"] == reference_ids(SMOLLM, example["text"])
        assert example["b"] == reference_ids(auto, example["text"]) != example["a"]
    assert any("Digits" in difference["a"] for difference in outcome.json["differences"])


def test_bert_and_its_auto_form_are_the_same_and_it_says_what_was_checked(cli):
    load(BERT)
    outcome = cli("diff", BERT, f"auto:{BERT}")
    assert outcome.status == 0
    for checked in ("Same.", "chat template", "built-in probes", "sample corpus"):
        assert checked in outcome.out


@pytest.mark.slow
def test_a_model_file_and_its_conversion_have_the_same_pieces_with_other_ids():
    case = cases("backend-mismatch")[0]
    assert load(XLMR_MODEL).encode(case["input"]) == case["expected"]["sentencepiece_ids"]
    assert load(XLMR).encode(case["input"]) == case["expected"]["transformers_ids"]
    result = tokcore.diff(load(XLMR_MODEL), load(XLMR), [case["input"]])
    assert result.checked[0] == ("your text", 1, 0, 1)
    assert result.headline.startswith("Same pieces, other ids") and not result.same
    assert any("shifted by +1" in difference.what for difference in result.differences)


@pytest.mark.slow
def test_one_vocabulary_on_two_libraries_gets_a_harder_look_and_no_promise():
    result = tokcore.diff(load(GPT2), load(GPT2_RANKS))
    assert result.headline == "The files differ, but no differing input was found"
    assert result.checked[-1].what == "every token's text"


def assert_examples_are_the_librarys(result, name, other):
    assert result.verdict == "splits differently"
    for example in result.examples:
        assert example.a == reference_ids(name, example.text)
        assert example.b == other.encode(example.text, add_special_tokens=False).ids != example.a


@pytest.mark.parametrize(("name", "edit"), [(T5, edited.t5_score), (GPT2, edited.gpt2_replace)])
def test_probes_are_built_from_the_difference(name, edit):
    other, _ = edit()
    assert_examples_are_the_librarys(tokcore.diff(load(name), edited.loaded(other)), name, other)


def tiny(tmp_path, name, **overrides):
    (tmp_path / name).write_bytes(tiny_tokenizer(**overrides))
    return tmp_path / name


def word_pieces(longest):
    vocab = {"[UNK]": 0, "a": 1, "##a": 2}
    settings = {"continuing_subword_prefix": "##", "max_input_chars_per_word": longest}
    return {"model": {"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]", **settings}}


def replacing(pattern):
    return {"normalizer": {"type": "Replace", "pattern": {"Regex": pattern}, "content": " "}}


def paired(pair):
    made = tokenizers.processors.TemplateProcessing("$A", pair, [("hello", 1)])
    return {"post_processor": json.loads(made.__getstate__())}


def added(**flags):
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return {"added_tokens": [{"id": 1, "content": "hello", **off, **flags}]}


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (word_pieces(20), word_pieces(24), "splits differently"),
        ({}, replacing(r"\bv[0-9]+\.\d(?:rc|beta)"), "splits differently"),
        ({}, replacing("!{9,}"), "splits differently"),
        (added(), added(single_word=True), "splits differently"),
        ({}, added(), "splits differently"),
        (paired("$A $B:1"), paired("$A hello $B:1"), "same ids, other settings"),
        (paired("$A $B:1"), paired("$A $B"), "same ids, other settings"),
        (paired("$A $B:1"), {}, "same"),
        (added(), added(normalized=True), "same"),
    ],
)
def test_every_setting_counts_unless_it_is_equivalent(tmp_path, first, second, verdict):
    a, b = tiny(tmp_path, "a.json", **first), tiny(tmp_path, "b.json", **second)
    assert tokcore.diff(a, b).verdict == verdict


def test_files_that_differ_are_never_the_same(cli, tmp_path):
    rare = replacing(r"(?<=hello)(?=\p{Han}\p{Thai})")
    paths = tiny(tmp_path, "a.json"), tiny(tmp_path, "b.json", **rare)
    outcome = cli("diff", *paths, "--format", "json")
    assert (outcome.status, outcome.json["verdict"]) == (1, "files differ")
    assert not outcome.json["examples"]
    assert tokcore.diff(*paths, text="hello猫ก").verdict == "splits differently"


@pytest.mark.slow
def test_auto_decodes_as_transformers_does():
    from transformers import AutoTokenizer

    auto, reference = load(f"auto:{T5}"), AutoTokenizer.from_pretrained(T5)
    result = tokcore.diff(load(T5), auto)
    decoded = [example for example in result.examples if example.kind == "decodes differently"]
    assert decoded
    for example in decoded:
        assert example.b_tokens == [reference.decode(example.b)] != example.a_tokens
    # The two read some scores differently in their last digit, which tips ties in long runs.
    split = result.examples[0].text
    assert reference_ids(T5, split) != reference.encode(split, add_special_tokens=False)
    for text in ("Yes , it 's ' so ' .", "Fine."):
        assert auto.tokenize(text).lossless == (reference.decode(auto.encode(text)) == text)


def test_two_swapped_ids(changed):
    def swap(spec, config):
        ids = spec["model"]["vocab"]
        ids["Paris"], ids["Rome"] = ids["Rome"], ids["Paris"]

    result = tokcore.diff(load(BERT), changed(BERT, swap))
    assert result.verdict == "same pieces, other ids"
    assert {row["piece"] for row in result.structure.moved.rows()} == {"Paris", "Rome"}
    assert result.examples[0].a == [native(BERT).token_to_id(result.examples[0].text)]


@pytest.mark.slow
def test_a_fine_tune_with_another_template_and_end_token(changed):
    def tune(spec, config):
        config["chat_template"] += "\n{{ eos_token }}"
        config["eos_token"] = "<|endoftext|>"

    result = tokcore.diff(load(SMOLLM), changed(SMOLLM, tune))
    assert result.verdict == "same ids, other settings" and not result.examples
    assert ("special tokens", "Role eos", "<|im_end|> (2)", "<|endoftext|> (0)", True) in (
        result.differences
    )
    assert "+{{ eos_token }}" in result.structure.template_diff


@pytest.mark.slow
def test_a_rare_difference_is_found_in_a_long_file_of_the_users(changed, tmp_path):
    def rewrite(spec, config):
        spec["normalizer"] = {"type": "Replace", "pattern": {"String": "qzj"}, "content": "q"}

    other = changed(GPT2, rewrite)
    (tmp_path / "notes.txt").write_text("Plain words. " * 3000 + "aqzjb" + " and more" * 500)
    result = tokcore.diff(load(GPT2), other, tmp_path / "notes.txt")
    assert result.verdict == "splits differently"
    assert [(e.text, e.found_in.endswith("notes.txt")) for e in result.examples] == [("qzj", True)]


@pytest.mark.slow
def test_a_missing_merge_is_found_unaided(changed):
    result = tokcore.diff(load(GPT2), changed(GPT2, lambda spec, _: spec["model"]["merges"].pop()))
    assert [example.text for example in result.examples] == [" gazed"]
