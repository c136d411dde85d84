import io
import json
from functools import cache
from itertools import pairwise

import pytest
import sentencepiece
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import models, normalizers, pre_tokenizers, trainers

import tokcore
from tests.counting.support import generated
from tests.support.data import ROOT
from tests.support.texts import texts
from tests.support.tokenizers import BERT_UNCASED, GPT2, T5, T5_MODEL, VARIED, load, native

LINES = (ROOT / "tokcore/data/sample/parallel/English.txt").read_text("utf-8").splitlines()
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def trained(model, trainer, normalizer=None, pre_tokenizer=None, **settings):
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.train_from_iterator(LINES, trainer)
    tokenizer.add_tokens([tokenizers.AddedToken("hello", lstrip=True)])
    spec = json.loads(tokenizer.to_str())
    spec["model"] |= settings
    spec["added_tokens"] = [t for t in spec["added_tokens"] if t["content"] not in BYTES]
    return json.dumps(spec).encode()


def bpe_trainer(*special, **options):
    return trainers.BpeTrainer(
        vocab_size=600, special_tokens=["<unk>", "<s>", *special], show_progress=False, **options
    )


def trained_sentencepiece(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES),
        model_writer=model,
        vocab_size=450,
        hard_vocab_limit=False,
        user_defined_symbols=["1234"],
        minloglevel=2,
        **options,
    )
    return model.getvalue()


# The kinds of pipeline that no downloadable tokenizer here has.
HOME_MADE = {
    "llama-2-style.json": lambda: trained(
        models.BPE(unk_token="<unk>"),
        bpe_trainer(*BYTES),
        normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
        byte_fallback=True,
    ),
    "metaspace-first.json": lambda: trained(
        models.BPE(unk_token="<unk>", fuse_unk=True),
        bpe_trainer(),
        normalizers.NFKC(),
        pre_tokenizers.Metaspace(prepend_scheme="first", split=False),
    ),
    "affixes.json": lambda: trained(
        models.BPE(unk_token="<unk>"),
        bpe_trainer(end_of_word_suffix="</w>", continuing_subword_prefix="##"),
        normalizers.Lowercase(),
        pre_tokenizers.Whitespace(),
    ),
    "ignore-merges.json": lambda: trained(
        models.BPE(), bpe_trainer(), None, pre_tokenizers.ByteLevel(), ignore_merges=True, merges=[]
    ),
    "words.json": lambda: trained(
        models.WordLevel(unk_token="<unk>"),
        trainers.WordLevelTrainer(special_tokens=["<unk>"], show_progress=False),
        None,
        pre_tokenizers.Whitespace(),
    ),
    "bpe.model": lambda: trained_sentencepiece(model_type="bpe"),
    "fallback.model": lambda: trained_sentencepiece(byte_fallback=True),
    "characters.model": lambda: trained_sentencepiece(model_type="char"),
}


@pytest.fixture(scope="module")
def tokenizer_named(tmp_path_factory):
    @cache
    def make(name):
        if name not in HOME_MADE:
            return load(name)
        path = tmp_path_factory.mktemp("explain") / name
        path.write_bytes(HOME_MADE[name]())
        return tokcore.load(path)

    return make


@pytest.mark.parametrize("name", [*VARIED, "mistral-tekken", *HOME_MADE])
@settings(max_examples=40)
@given(text=texts(), add_special=st.booleans(), parse_special=st.booleans())
@example(text=f"{LINES[0]} {'.' * 47} {'a' * 33} {'0' * 29}", add_special=True, parse_special=True)
@example(text="a</s> <s>b <unk>{{ \U00010940's \U000323b0a", add_special=False, parse_special=False)
def test_the_stages_and_each_words_last_step_give_the_real_tokens(
    tokenizer_named, name, text, add_special, parse_special
):
    tokenizer = tokenizer_named(name)
    result = tokcore.explain(tokenizer, text, add_special, parse_special)
    last = [result.why(n).words[0].steps[-1].ids for n in range(len(result.chunks))]
    ids = [*(t.id for t in result.prefix), *sum(last, ()), *(t.id for t in result.suffix)]
    assert ids == tokenizer.encode(text, add_special, parse_special)
    rebuilt = text
    for change in reversed(result.changes):
        rebuilt = rebuilt[: change.start] + change.result + rebuilt[change.end :]
    assert rebuilt == result.normalised


@pytest.mark.parametrize("name", [GPT2, BERT_UNCASED, T5])
@settings(max_examples=40)
@given(text=texts(special=False))
def test_the_normalised_text_and_chunks_are_the_librarys(name, text):
    reference, result = native(name), tokcore.explain(load(name), text)
    normalised = reference.normalizer.normalize_str(text) if reference.normalizer else text
    assert result.normalised == normalised
    chunks = [chunk for chunk, _ in reference.pre_tokenizer.pre_tokenize_str(normalised)]
    assert [chunk.spelling for chunk in result.chunks] == chunks


@pytest.mark.parametrize("name", [GPT2, BERT_UNCASED, T5])
def test_a_long_text_has_the_librarys_chunks(name, monkeypatch):
    monkeypatch.setattr("tokcore.backends.cuts.PIECE", 1)
    reference, text = native(name), "\n".join(generated(100, special=False))
    normalised = reference.normalizer.normalize_str(text) if reference.normalizer else text
    chunks = [chunk for chunk, _ in reference.pre_tokenizer.pre_tokenize_str(normalised)]
    assert [chunk.spelling for chunk in tokcore.explain(load(name), text).chunks] == chunks


@pytest.mark.parametrize(
    ("name", "text", "changes"),
    [
        (BERT_UNCASED, "Café a\x00b", [("C", "c"), ("é", "e"), ("\x00", "")]),
        (T5, "5 m² ≈ ½…", [("²", "2"), ("½…", "1⁄2...")]),
        (T5, "\x01hello all ﬁne", [("\x01", ""), ("ﬁ", "fi")]),
        (T5_MODEL, "a  ﬁ", [("", " "), (" ﬁ", "fi")]),
        ("llama-3", "Café ½", []),
    ],
)
def test_each_change_is_listed(name, text, changes):
    rows = tokcore.explain(load(name), text).change_rows()
    assert [(row["before"], row["after"]) for row in rows] == changes


def test_bpe_merges_come_in_the_order_of_the_merges_file():
    merges = json.loads(native(GPT2).to_str())["model"]["merges"]
    steps = tokcore.explain(load(GPT2), "tokenization").why("tokenization").words[0].steps
    assert steps[0].pieces == tuple("tokenization")
    assert steps[-1].pieces == ("token", "ization")
    assert [s.value for s in steps[1:]] == sorted(s.value for s in steps[1:])
    for before, step in pairwise(steps):
        assert tuple(merges[step.value]) in pairwise(before.pieces)
        assert step.action == "Merge [{}] + [{}]".format(*merges[step.value])


@pytest.mark.parametrize("name", [T5, T5_MODEL])
def test_unigram_shows_the_librarys_best_splits_and_scores(name):
    reference = native(T5_MODEL)
    steps = tokcore.explain(load(name), "unbelievably").why(0).words[0].steps
    best = reference.NBestEncodeAsIds("unbelievably", len(steps))
    assert [list(step.ids) for step in reversed(steps)] == best
    assert steps[-1].value == pytest.approx(sum(reference.GetScore(best[0])))


def test_wordpiece_shows_each_match_and_where_it_gives_up():
    result = tokcore.explain(load(BERT_UNCASED), "Tokenizers ab🦊")
    assert [step.pieces for step in result.why("Tokenizers").words[0].steps] == [
        ("token", "##izers"),
        ("token", "##izer", "##s"),
        ("token", "##izer", "##s"),
    ]
    assert "No piece starts ##🦊" in result.why("ab🦊").rows()[-1]["action"]


def test_a_word_is_found_where_it_stands_alone_with_all_its_chunks():
    result = tokcore.explain(load("llama-3"), "going in, don't", add_special=True)
    assert result.why("in").word == " in"
    assert [word.chunk.text for word in result.why("don't").words] == [" don", "'t"]
    assert list(result.to_dataframe()["text"]) == ["going", " in", ",", " don", "'t"]


@pytest.mark.parametrize(
    ("word", "cause"), [("absent", "does not have"), (7, "no chunk 7"), (0, "past the limit")]
)
def test_a_word_that_cannot_be_explained_says_why(word, cause):
    with pytest.raises(tokcore.TokcoreError, match=cause):
        tokcore.explain(load("llama-3"), "a" * 600).why(word)


def test_an_empty_text_has_no_steps():
    assert tokcore.explain(load("mixtral-8x7b"), "").why().rows() == []
