import argparse
import io
import json
import shutil
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.support.data import cases
from tests.support.texts import texts
from tests.support.tokenizers import (
    BERT,
    BERT_UNCASED,
    GPT2,
    MIXTRAL_FILE,
    SMOLLM,
    T5,
    T5_MODEL,
    hub_file,
    load,
    native,
)
from tokcore import TokcoreError, extend
from tokcore.backends import cuts
from tokcore.backends.huggingface import extended
from tokcore.operations.extend.trial import Trial
from tokcore.operations.extend.words import format_tokens, parse_tokens

CODE = [Path(argparse.__file__), *sorted(Path(json.__file__).parent.glob("*.py"))]
PROBES = ["Steps:\n\n1. Go    1", "A Tokenizer tokenizer's señal</s> [MASK] <|im_end|>", " a  b "]


@cache
def reference(name, tokens):
    copy = tokenizers.Tokenizer.from_str(native(name).to_str())
    copy.add_tokens(list(tokens))
    return copy


def ids(tokenizer, documents):
    return [e.ids for e in tokenizer.encode_batch(documents, add_special_tokens=False)]


@pytest.mark.parametrize("number", [0, 1])
def test_added_token_cases(number):
    case = cases("added-token")[number]
    text, expected = case["input"]["text"], case["expected"]
    result = extend(load(GPT2), case["input"]["add"], [text])
    assert result.tokenizer.encode(text) == expected["ids_after"]
    assert result.tokens_before == len(expected["before"])
    assert result.tokens_after == len(expected["after"])
    assert result.vocab_growth == expected["vocab_growth"]
    assert result.broken == (not expected["lossless"])
    assert result.longer == (len(expected["after"]) > len(expected["before"]))
    assert result.examples[0].decoded in expected["decoded_after"]
    assert result.examples[0].kind == ("longer" if expected["lossless"] else "broken")
    assert len(load(GPT2).encode(text)) == len(expected["before"])  # the original is untouched


@settings(max_examples=15)
@given(st.lists(texts(special=False).filter(str.strip), min_size=1, max_size=5))
def test_counts_are_the_librarys_and_savings_add_up(documents):
    documents = [f"x{document}" for document in documents]
    tokens = ("hello", "é", "ab", "   ")
    result = extend(load(GPT2), tokens, documents)
    copy = reference(GPT2, tokens)
    before, after = ids(native(GPT2), documents), ids(copy, documents)
    assert result.tokens_before == sum(map(len, before))
    assert result.tokens_after == sum(map(len, after))
    assert result.longer == sum(len(a) > len(b) for a, b in zip(after, before, strict=True))
    assert result.broken == sum(copy.decode(a) != d for a, d in zip(after, documents, strict=True))
    assert sum(token.saved for token in result.added) == result.saved


def test_200_words_for_a_code_base_break_nothing(cli, tmp_path):
    from transformers import AutoTokenizer

    load(GPT2)
    arguments = ("--suggest", 200, "--output", tmp_path / "out", "--format", "json")
    arguments += tuple(f"--eval={path}" for path in CODE)
    result = cli("extend", "-t", GPT2, *CODE, *arguments).json
    assert (len(result["added"]), result["longer"], result["broken"]) == (200, 0, 0)
    assert all(token["saved"] > 0 for token in result["added"])
    saved = AutoTokenizer.from_pretrained(tmp_path / "out")
    sources = [path.read_bytes().decode() for path in CODE]
    encoded = saved(sources)["input_ids"]
    assert len(saved) == 50_457 and saved.batch_decode(encoded) == sources
    assert result["tokens_before"] == sum(map(len, ids(native(GPT2), sources)))
    assert result["tokens_after"] == sum(map(len, encoded)) < 0.95 * result["tokens_before"]


def test_suggestions_leave_out_what_lengthens_or_breaks():
    documents = ["ternat señal zyxwvu"] * 9 + ["an international alternative", "(señal)"]
    result = extend(load(GPT2), corpus=documents, suggest=10)
    assert {token.token for token in result.added} == {" señal", " zyxwvu"}
    assert (result.longer, result.broken) == (0, 0)
    assert any("Found 2 words, not 10" in note for note in result.notes)


def test_a_token_that_the_corpus_lacks_is_still_checked():
    result = extend(load(GPT2), ["señal", " señal"], ["plain"])
    assert (result.broken, result.unsafe) == (0, ["señal"])


def test_a_lossy_tokenizer_is_blamed_only_for_new_damage():
    assert extend(load(BERT_UNCASED), "Tokenizer", ["A Tokenizer, naïvely"]).broken == 0
    assert extend(load(BERT), "🦊", ["A 🦊,  a 𓀀."]).broken == 0
    assert extend(load(BERT), ["🦊", "ternat"], ["An international 🦊"]).broken == 1
    assert extend(load(BERT), "ternat", ["international"], whole_words=True).broken == 0


@pytest.mark.parametrize(
    ("name", "token", "text", "decoded", "broken"),
    [
        (T5, "<", "keep n<=8 here", "keep n< =8 here", 1),
        (T5, "<", "a << b", "a<< b", 1),
        (T5, "<", "List< x and {", "List< x and <unk>", 0),
        (BERT, "🦊", "a red🦊", "a red 🦊", 1),
        (BERT_UNCASED, "🦊", "A 🦊 and 𓀀", "a 🦊 and [UNK]", 0),
        (SMOLLM, "\x04", "a\x04b\x06", "a\x04b", 0),  # it has no token for either byte
    ],
)
def test_text_that_used_to_be_lost_must_come_back_right(name, token, text, decoded, broken):
    copy = reference(name, (token,))
    assert copy.decode(*ids(copy, [text]), skip_special_tokens=False) == decoded
    result = extend(load(name), token, [text])
    assert (result.broken, result.unsafe) == (broken, [token] if broken else [])


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"<<{ =8Ａ\n", "the", "é"]), max_size=8).map("".join))
def test_damage_is_what_a_model_that_knew_the_characters_would_suffer(text):
    def round_trip(tokenizer):
        return tokenizer.decode(*ids(tokenizer, [text]), skip_special_tokens=False)

    knowing, with_token = t5_that_knows("<{", ()), t5_that_knows("<{", ("<",))
    harmed = round_trip(with_token) not in (text, round_trip(knowing))
    assert next(t5_trial().effects([text])).broken == harmed


@cache
def t5_that_knows(characters, tokens):
    spec = json.loads(native(T5).to_str())
    spec["model"]["vocab"] += [[character, -30.0] for character in characters]
    copy = tokenizers.Tokenizer.from_str(json.dumps(spec))
    copy.add_tokens(list(tokens))
    return copy


@cache
def t5_trial():
    return Trial(load(T5), ["<"], whole_words=False)


@pytest.mark.parametrize("name", [SMOLLM, BERT_UNCASED, T5])
def test_transformers_loads_the_download_with_the_same_ids(name, tmp_path):
    from transformers import AutoTokenizer

    tokens = ("Tokenizer", " señal", "the")
    result = extend(load(name), tokens, PROBES)
    zipfile.ZipFile(io.BytesIO(result.to_zip())).extractall(tmp_path)
    shutil.copyfile(hub_file(name, "config.json"), tmp_path / "config.json")  # beside its model
    loaded, expected = AutoTokenizer.from_pretrained(tmp_path), reference(name, tokens)
    for text in PROBES:
        assert loaded.encode(text) == expected.encode(text).ids
        assert result.tokenizer.encode(text, add_special=True) == expected.encode(text).ids
    assert len(loaded) == expected.get_vocab_size()
    assert loaded.chat_template == load(name).info.chat_templates.get("default")
    assert loaded.eos_token_id == load(name).info.roles.get("eos")
    assert {t.token: t.id for t in result.added} == {t: expected.token_to_id(t) for t in tokens}


@pytest.mark.slow
def test_a_long_document_is_counted_exactly_where_its_start_gets_a_mark(tmp_path):
    from transformers import AutoTokenizer

    shutil.copyfile(MIXTRAL_FILE, tmp_path / "tokenizer.model")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    source, tokens = CODE[0].read_bytes().decode(), ["option_string", " namespace"]
    result = extend(tokcore.load(tmp_path), tokens, [source])
    expected = AutoTokenizer.from_pretrained(tmp_path)
    assert result.tokens_before == len(expected.encode(source, add_special_tokens=False))
    expected.add_tokens(tokens)
    after = expected.encode(source, add_special_tokens=False)
    assert result.tokens_after == len(after)
    assert result.broken == (expected.decode(after) != source)


def minified(size):
    return "".join(CODE[0].read_text().split())[:size]


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
@pytest.mark.parametrize("whole_words", [False, True])
def test_a_line_with_no_spaces_is_counted_exactly(name, whole_words, monkeypatch):
    """T5's cannot be cut, so it takes the other way to save memory."""
    for constant, size in {"CHECKED_PIECE": 300, "PIECE": 1_000, "WHOLE": 2_000}.items():
        monkeypatch.setattr(cuts, constant, size)
    monkeypatch.setattr(extended, "LONG_TEXT", 2_000)
    line, tokens = minified(8_000), ["self._", "Argument", "s,"]
    copy = tokenizers.Tokenizer.from_str(native(name).to_str())
    copy.add_tokens([tokenizers.AddedToken(t, single_word=whole_words) for t in tokens])
    (before,), (after,) = ids(native(name), [line]), ids(copy, [line])
    result = extend(load(name), tokens, [line], whole_words=whole_words)
    pieces = (load(name).cuts & result.tokenizer.cuts).pieces(line)
    assert "".join(pieces) == line and (len(pieces) > 10) == (name != T5)
    assert (result.tokens_before, result.tokens_after) == (len(before), len(after))
    assert all(token.uses == after.count(token.id) for token in result.added)
    assert (result.documents, sum(token.saved for token in result.added)) == (1, result.saved)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's figure for peak memory")
def test_a_long_line_takes_little_memory(tmp_path):
    load(GPT2)
    (tmp_path / "line.txt").write_text(minified(50_000) * 60)
    script = (
        "import sys, tokcore; tokcore.extend(sys.argv[1], 'self._', sys.argv[2]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak_kb = subprocess.check_output([sys.executable, "-c", script, GPT2, tmp_path / "line.txt"])
    assert int(peak_kb) < 550_000  # encoded whole, the line takes twice that


def test_a_configured_start_token_survives_the_download(tmp_path):
    from transformers import AutoTokenizer

    shutil.copyfile(hub_file(GPT2, "tokenizer.json"), tmp_path / "tokenizer.json")
    config = {"bos_token": "<|endoftext|>", "add_bos_token": True}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    result = extend(tokcore.load(tmp_path), "zyx", ["zyx"])
    result.save(tmp_path / "new")
    assert AutoTokenizer.from_pretrained(tmp_path / "new").encode("zyx") == [50256, 50257]
    with pytest.raises(TokcoreError, match="would replace a file"):
        result.save(tmp_path)


@given(st.lists(texts().filter(bool)))
def test_a_list_of_tokens_reads_back(tokens):
    assert parse_tokens(format_tokens(tokens)) == tokens


def test_a_list_as_people_save_it():
    assert parse_tokens('\ufeffone \r\n\r\n two\r"\\n  "\n  \n') == ["one", " two", "\n  "]


def test_a_token_that_normalises_to_nothing_is_refused():
    with pytest.raises(TokcoreError, match="deletes all of"):
        extend(load(BERT), "\x01", ["text"])


def test_command_refusals(cli):
    load(T5_MODEL)
    other = cli("extend", "-t", T5_MODEL, "--add", "x")
    assert other.status == 2 and "hub repo" in other.err
    assert "--suggest" in cli("extend", "-t", "mixtral-8x7b").err
