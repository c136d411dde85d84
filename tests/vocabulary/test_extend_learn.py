"""Learned merges and new vocabularies, against a slow, obvious BPE and the reference libraries."""

import io
import json
import re
import shutil
from collections import Counter
from functools import cache
from itertools import pairwise

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.support.data import ROOT, flores
from tests.support.texts import texts
from tests.support.tokenizers import (
    BERT,
    GPT2,
    ROBERTA,
    SMOLLM,
    T5,
    hub_file,
    load,
    native,
    reference_ids,
)
from tokcore import LimitError, TokcoreError, extend, memory, train
from tokcore.backends import cuts
from tokcore.operations.extend import merges
from tokcore.operations.extend.held_out import split
from tokcore.reading import as_corpus

MIXTRAL = "mixtral-8x7b"
SAMPLE = ROOT / "tokcore/data/sample/parallel"
LINES = [
    line
    for name in ("Tamil", "Thai", "German")
    for line in (SAMPLE / f"{name}.txt").read_text("utf-8").splitlines()
]
CODE = (ROOT / "tokcore/ragged.py").read_text("utf-8")
SEEN, UNSEEN = [*LINES[::2], *LINES[1::4], CODE[:6_000]], [*LINES[3::4], CODE[6_000:]]
AWKWARD = [" a  b \n ", "1234567 x\r\n\n  y", "\t\x00🦊 naïve 𓀀", " " * 37 + "a", "it's I'M  \n\n"]


def slow(*names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


def saved(result, folder):
    from transformers import AutoTokenizer

    result.save(folder)
    return AutoTokenizer.from_pretrained(folder), json.loads(
        (folder / "new_tokens.json").read_bytes()
    )


def count(tokenizer, documents):
    return sum(map(len, tokenizer.encode_batch(documents, add_special_tokens=False)))


def language(code):
    return list(flores().query("language == @code")["text"])


def obvious(tokenizer, documents, number):
    """Return a copy that has been trained on: count every pair, merge the commonest, and again."""
    chunks = Counter(
        c for text in documents for c, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)
    )
    # A space is no letter of the byte-level alphabet, so it can stand around each token.
    words = {
        "".join(f" {t.value} " for t in tokenizer.model.tokenize(c)): n for c, n in chunks.items()
    }
    spec = json.loads(tokenizer.to_str())
    for _ in range(number):
        pairs = Counter()
        for word, times in words.items():
            for pair in pairwise(word.split()):
                pairs[pair] += times
        left, right = max(pairs, key=pairs.get)
        spec["model"]["merges"].append([left, right])
        spec["model"]["vocab"].setdefault(left + right, len(spec["model"]["vocab"]))
        words = {w.replace(f" {left}  {right} ", f" {left}{right} "): n for w, n in words.items()}
    return tokenizers.Tokenizer.from_str(json.dumps(spec))


@pytest.mark.slow
@pytest.mark.parametrize("code", ["tam_Taml", "rus_Cyrl", "arb_Arab", "zho_Hans", "est_Latn"])
def test_compression_is_within_a_hundredth_of_the_obvious_way(code):
    seen, unseen = language(code)[:300], language(code)[300:]
    result = extend(load(GPT2), corpus=seen, learn=150, eval=unseen)
    assert result.tokens_before == count(native(GPT2), unseen)
    assert result.tokens_after == pytest.approx(
        count(obvious(native(GPT2), seen, 150), unseen), 0.01
    )
    assert result.tokens_after < 0.9 * result.tokens_before


@pytest.mark.parametrize(
    "name",
    [
        *(GPT2, SMOLLM, MIXTRAL),
        *slow("llama-3", "mistral-tekken", "cl100k_base", "p50k_base", "o200k_harmony"),
        *slow("gemma3", "qwen3", "deepseek_v3"),
    ],
)
def test_the_download_keeps_old_ids_reaches_new_ones_and_counts_as_reported(name, tmp_path):
    base = load(name)
    result = extend(base, corpus=SEEN * 2, learn=150, eval=UNSEEN)
    loaded, new = saved(result, tmp_path / "new")
    model = loaded.backend_tokenizer.model
    assert [token["id"] for token in new] == list(range(base.id_limit, len(loaded)))
    assert len(new) == result.learned == 150
    old_ids = {token["id"]: token["old_ids"] for token in new}
    for token_id in old_ids:
        assert [t.id for t in model.tokenize(model.id_to_token(token_id))] == [token_id]
    for text in [*UNSEEN, *AWKWARD]:
        ids = loaded.encode(text, add_special_tokens=False)
        assert [i for n in ids for i in old_ids.get(n, [n])] == reference_ids(name, text)
        assert loaded.decode(ids) == base.decode(reference_ids(name, text))
        assert loaded.encode(text) == [*base.prefix, *ids, *base.suffix]
    encoded = loaded(UNSEEN, add_special_tokens=False)["input_ids"]
    assert result.tokens_before == sum(len(reference_ids(name, text)) for text in UNSEEN)
    assert result.floor <= result.tokens_after == sum(map(len, encoded)) < result.tokens_before
    for role, token_id in base.info.roles.items():
        assert getattr(loaded, f"{role}_token_id") == token_id
        assert loaded.encode(base.token(token_id).piece, add_special_tokens=False) == [token_id]
    assert loaded.chat_template == base.info.chat_templates.get("default")


@pytest.mark.parametrize("name", [SMOLLM, ROBERTA, MIXTRAL, *slow("llama-3", "gemma3")])
def test_a_new_vocabulary_keeps_the_pipeline_and_the_roles(name, tmp_path):
    base = load(name)
    size = 7_000 if name == "gemma3" else 900
    result = train(base, SEEN, size=size, eval=UNSEEN)
    loaded, new = saved(result, tmp_path / "new")
    assert len(loaded) == len(new) == result.vocab_size == size
    encoded = loaded([*UNSEEN, *AWKWARD], add_special_tokens=False)["input_ids"]
    assert loaded.batch_decode(encoded) == [*UNSEEN, *AWKWARD]
    assert result.tokens_after == sum(map(len, encoded[: len(UNSEEN)]))
    wrapping = [base.token(i).piece for i in (*base.prefix, *base.suffix)]
    assert loaded.convert_ids_to_tokens(loaded.encode("")) == wrapping
    for role, token_id in base.info.roles.items():
        assert getattr(loaded, f"{role}_token") == base.token(token_id).piece
        assert new[getattr(loaded, f"{role}_token_id")]["old_ids"] == [token_id]
    assert loaded.chat_template == base.info.chat_templates.get("default")
    assert max(row["change"] for row in result.other_languages) > 1
    assert "get longer" in result.side_effects


def test_a_new_vocabulary_compresses_as_the_librarys_own_does():
    own = tokenizers.Tokenizer(tokenizers.models.BPE())
    own.pre_tokenizer = native(GPT2).pre_tokenizer
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    own.train_from_iterator(
        SEEN, tokenizers.trainers.BpeTrainer(vocab_size=599, initial_alphabet=alphabet)
    )
    result = train(load(GPT2), SEEN, size=600, eval=UNSEEN)
    assert result.tokens_after == pytest.approx(count(own, UNSEEN), 0.01)


@cache
def learned(name):
    return extend(
        load(name), corpus=SEEN, learn=300, eval={"text": UNSEEN[:-1], "code": UNSEEN[-1:]}
    )


@pytest.mark.parametrize("name", [GPT2, MIXTRAL])
@settings(max_examples=50)
@given(st.lists(st.one_of(texts(special=False), st.sampled_from(LINES))).map("".join))
def test_any_text_comes_back_in_no_more_tokens(name, text):
    base, longer = load(name), learned(name).tokenizer
    assert longer.decode(longer.encode(text)) == base.decode(base.encode(text))
    assert len(longer.encode(text)) <= len(base.encode(text))


@pytest.mark.parametrize("name", [GPT2, MIXTRAL])
def test_each_point_of_the_curve_is_a_real_tokenizers_count(name):
    result = learned(name)
    spec = json.loads(result.tokenizer.native.to_str())
    whole, first = spec["model"].copy(), load(name).id_limit
    for point in [*result.curve[:2], result.curve[-3]]:
        vocab = {piece: i for piece, i in whole["vocab"].items() if i < first + point["added"]}
        kept = [pair for pair in whole["merges"] if "".join(pair) in vocab]
        spec["model"] = whole | {"vocab": vocab, "merges": kept}
        assert point["tokens"] == count(tokenizers.Tokenizer.from_str(json.dumps(spec)), UNSEEN)
    groups = result.to_dict()["groups"]
    assert [group["group"] for group in groups] == ["text", "code"]
    assert sum(group["curve"][3]["tokens"] for group in groups) == result.curve[3]["tokens"]


def test_missing_characters_come_first_and_no_merge_takes_a_byte_or_crosses_a_word():
    pieces = [learned(MIXTRAL).tokenizer.token(t.id).piece for t in learned(MIXTRAL).new_tokens]
    lacking = {c for c in "".join(SEEN) if native(MIXTRAL)._model.piece_to_id(c) == 0} - {*" \n"}
    assert lacking and set(pieces[: len(lacking)]) == lacking
    assert not [piece for piece in pieces if re.search(r"<0x|[^▁]▁|\d", piece)]


def test_the_floor_is_the_number_of_chunks_even_in_a_text_that_is_cut(monkeypatch):
    monkeypatch.setattr(cuts, "PIECE", 500)
    text = f"{CODE}<|endoftext|><|endoftext|>{CODE}"
    result = extend(load(GPT2), corpus=[text], learn=50, eval=[text])
    assert result.floor == len(set(native(GPT2).encode(text).word_ids))
    assert result.tokens_after == count(result.tokenizer.native, [text])
    assert not any("endof" in token.token for token in result.new_tokens)


@pytest.mark.slow
def test_the_pre_tokenizer_is_the_obstacle_for_hindi_and_words_pass_it():
    corpus = {code: language(code) for code in ("hin_Deva", "tam_Taml", "eng_Latn")}
    result = extend(load("llama-3"), corpus=corpus, learn=2_000, compare=True)
    (note,) = [note for note in result.notes if "obstacle" in note]
    assert "hin_Deva" in note and "tam_Taml" not in note and "eng_Latn" not in note
    hindi, tamil, _ = result.groups
    assert hindi["floor"] > 0.92 * hindi["tokens_before"] and tamil["change"] < -0.6
    drawn = result.panels(["hin_Deva"])[0].data.groupby("method")["tokens"].min()
    assert drawn["added words"] < hindi["floor"] <= drawn["learned merges"]


def test_an_old_token_that_no_merge_makes_is_not_learned_again(tmp_path):
    spec = json.loads(native(GPT2).to_str())
    spec["model"]["merges"].remove(["Ġ", "t"])
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    result = extend(tokcore.load(tmp_path), corpus=SEEN, learn=100, eval=UNSEEN)
    model = result.tokenizer.native.model
    assert model.token_to_id("Ġt") == 256 and result.vocab_size == 50_357
    assert all(len(model.tokenize(model.id_to_token(t.id))) == 1 for t in result.new_tokens)


def test_a_sentencepiece_model_that_normalises_is_converted(tmp_path):
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CODE.splitlines()),
        model_writer=model,
        model_type="bpe",
        vocab_size=500,
        byte_fallback=True,
        minloglevel=2,
    )
    original = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    result = extend(original, corpus=SEEN, learn=100, eval=UNSEEN)
    assert result.tokens_after < result.tokens_before == sum(map(len, original.encode(UNSEEN)))


@pytest.mark.parametrize("options", [{"learn": 200}, {"suggest": 200}])
def test_what_only_the_learned_text_has_saves_nothing(options):
    documents = [
        f"So {chr(0x4E00 + 70 * n) * 2} and {chr(0x4E00 + 70 * n) * 2}" for n in range(120)
    ]
    result = extend(load(MIXTRAL), corpus=documents * 2, **options)
    assert result.new_tokens and result.saved == 0 and "held-out" in result.summary
    assert (
        0.03
        < result.tokens_before / sum(len(reference_ids(MIXTRAL, d)) for d in documents * 2)
        < 0.2
    )


@given(st.lists(st.sampled_from([*LINES[:40], CODE]), min_size=2, max_size=60))
@settings(max_examples=30)
def test_the_two_sides_make_up_the_corpus(documents):
    text = split(as_corpus(documents), None)
    seen, unseen = (
        [t for b in side for t in b.texts.to_pylist()] for side in (text.learning, text.unseen)
    )
    assert seen and unseen and Counter("".join(seen + unseen)) == Counter("".join(documents))
    assert set(seen).isdisjoint(unseen) or any("flatters" in note for note in text.notes())


def test_the_command_holds_out_lines_of_one_file_and_prints_the_verdict_first(cli, tmp_path):
    load(GPT2)
    file, chart = SAMPLE / "Tamil.txt", tmp_path / "sizes.json"
    done = cli(
        "extend", "-t", GPT2, "--learn", 5_000, file, "-o", tmp_path / "out", "--chart", chart
    )
    number = len(json.loads((tmp_path / "out/new_tokens.json").read_bytes()))
    assert done.out.startswith(f"With {number} learned tokens") and "held-out" in done.out
    assert f"and {number - 20} more: new_tokens.json" in done.out and done.out.count("\n") < 45
    assert "too small for 5,000" in done.err and f"{number * 768:,} parameters" in done.err
    assert all(name in chart.read_text() for name in ("added words", "new vocabulary", "floor"))


def test_each_text_gets_the_reading_options_that_bear_on_it(cli, tmp_path):
    rows = [{"body": line, "title": "x", "tongue": f"g{n % 2}"} for n, line in enumerate(UNSEEN)]
    (tmp_path / "eval.jsonl").write_text("\n".join(map(json.dumps, rows)))
    reading = ("--unit=line", "--text-column=body", "--group-by=tongue", "--format=json")
    files = (SAMPLE / "Tamil.txt", "--eval", tmp_path / "eval.jsonl")
    found = cli("train", "-t", MIXTRAL, "--size", 400, *files, *reading).json
    assert [group["group"] for group in found["groups"]] == ["g0", "g1"]
    assert found["tokens_before"] == sum(len(reference_ids(MIXTRAL, text)) for text in UNSEEN)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"extend -t {BERT} --learn 9", "is WordPiece, which has no merges"),
        (f"train -t {T5} --size 900", "is Unigram, which has no merges"),
        (f"extend -t {MIXTRAL} --learn 0", "above 0"),
        (f"extend -t {MIXTRAL} --learn 9 --add x", "--add does not apply with --learn"),
        (f"extend -t {MIXTRAL} --suggest 9 --chart a.html", "--chart does not apply"),
        (f"extend -t {MIXTRAL} --add x --eval -", "nothing is learned"),
        (f"extend -t {MIXTRAL} --learn 9 -", "too small to hold a part of it out"),
        (f"train -t {MIXTRAL} --size 100", "take 260 ids"),
    ],
)
def test_refusals(cli, line, message):
    load(line.split()[2])
    done = cli(*line.split(), stdin=b"One line.")
    assert done.status == 2 and message in done.err


def test_evaluation_text_inside_the_corpus_is_noted_unless_it_is_left_out():
    options = {"corpus": SAMPLE, "eval": SAMPLE / "Thai.txt", "learn": 20}
    assert any("flatters" in note for note in extend(load(MIXTRAL), **options).notes)
    clean = extend(load(MIXTRAL), exclude="Thai.txt", **options)
    assert not any("flatters" in note for note in clean.notes)


def test_a_corpus_with_nothing_to_learn_changes_nothing():
    result = extend(load(GPT2), corpus=["the"], learn=5, eval=["a b"], compare=True)
    assert (result.learned, result.saved, result.vocab_size) == (0, 0, 50_257)
    assert result.chart().to_dict() and any("too small" in note for note in result.notes)


def test_a_byte_that_used_to_vanish_is_learned_first_and_its_cost_is_explained():
    result = extend(load(SMOLLM), corpus=["a\x04b"], learn=5, eval=["\x04"], compare=True)
    assert result.tokenizer.decode(result.tokenizer.encode("\x04")) == "\x04"
    assert [point["tokens"] for point in result.curve] == [count(native(SMOLLM), ["\x04"]), 1]
    assert result.chart().to_dict() and any("hide lost text" in note for note in result.notes)
    with pytest.raises(TokcoreError, match="No group 'Thai'"):
        result.chart(["Thai"])


def test_words_can_be_added_to_an_embedded_tokenizer(tmp_path):
    result = extend(load(MIXTRAL), "zyxq", ["A zyxq"])
    loaded, new = saved(result, tmp_path / "new")
    assert loaded.encode("A zyxq") == [1, *reference_ids(MIXTRAL, "A"), 32_000]
    assert new == [{"id": 32_000, "token": "zyxq", "old_ids": reference_ids(MIXTRAL, "zyxq")}]


def test_spare_rows_of_an_embedding_are_used_first(tmp_path):
    shutil.copyfile(hub_file(GPT2, "tokenizer.json"), tmp_path / "tokenizer.json")
    (tmp_path / "config.json").write_text(
        '{"text_config": {"vocab_size": 50304, "hidden_size": 8}}'
    )
    assert extend(tmp_path, corpus=SEEN, learn=50, eval=["a"]).embedding_parameters == 3 * 8


def test_past_its_memory_it_forgets_the_rarest_words_or_refuses(monkeypatch):
    whole = learned(GPT2)
    for name in ("MOST_BYTES", "_FRAGMENT_BYTES"):
        monkeypatch.setattr(merges, name, 5_000)
    result = extend(load(GPT2), corpus=SEEN, learn=300, eval=UNSEEN)
    assert any("rarest" in note for note in result.notes)
    assert result.saved > 0.8 * whole.saved
    monkeypatch.setattr(memory, "make_room", lambda size: False)
    with pytest.raises(LimitError, match="less text"):
        extend(load(GPT2), corpus=SEEN, learn=300)


def test_progress_can_cancel_the_librarys_trainer():
    def cancel(stage, share):
        if stage == "Learning" and share >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(load(GPT2), SEEN, size=600, progress=cancel)
