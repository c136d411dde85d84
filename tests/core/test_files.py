"""Tokenizers from paths and uploads, whole, odd and damaged."""

import json
import random
import shutil
from contextlib import suppress

import pytest
import tiktoken
import tokenizers

import tokcore
from tests.support import tokenizers as t
from tests.support.data import shared
from tests.support.hub import tiny_tokenizer
from tokcore.backends.tiktoken import openai
from tokcore.loading import build, locate_upload
from tokcore.loading.trial import try_out

TEXT = "Hello, naïve World!\n    1234567 猫 <|endoftext|>"


def folder_with(tmp_path, **files):
    for name, data in files.items():
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        (tmp_path / ".".join(name.rsplit("_", 1))).write_bytes(data)
    return str(tmp_path)


def test_formats_are_told_apart_by_content(tmp_path):
    from llama_models.llama3 import tokenizer as llama

    originals = {
        "llama-3": llama.Path(llama.__file__).with_name("tokenizer.model"),
        "mistral-tekken": t.TEKKEN_FILE,
        "mixtral-8x7b": t.MIXTRAL_FILE,
        t.GPT2: t.hub_file(t.GPT2, "tokenizer.json"),
    }
    for name, file in originals.items():
        copy = shutil.copyfile(file, tmp_path / "tokenizer.model")
        assert tokcore.load(copy).encode(TEXT) == t.reference_ids(name, TEXT)


@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base", "p50k_base"])
def test_a_copy_of_an_openai_rank_file_is_recognised(name, tmp_path):
    t.load(name)
    encoding, known = tiktoken.get_encoding(name), openai.RANK_FILES[name]
    assert (known.pattern, known.special) == (encoding._pat_str, encoding._special_tokens)
    files = [file.read_bytes() for file in shared("data/tiktoken-cache").iterdir()]
    data = next(d for d in files if d.count(b"\n") == len(encoding._mergeable_ranks))
    (tmp_path / "x.tiktoken").write_bytes(data.replace(b"\n", b"\r\n") + b"\r\n")
    assert tokcore.load(tmp_path / "x.tiktoken").encode(TEXT) == t.reference_ids(name, TEXT)


def test_an_unknown_rank_file_needs_its_pattern_and_is_never_stale(tmp_path):
    file = t.write_gpt2_ranks(tmp_path / "x.tiktoken")
    lines = file.read_bytes().splitlines(keepends=True)
    for size in (3_000, 300):
        file.write_bytes(b"".join(lines[:size]))
        with pytest.raises(tokcore.LoadError, match="split pattern"):
            tokcore.load(file)
        whole = t.load(t.GPT2_RANKS).native._mergeable_ranks
        ranks = {token: rank for token, rank in whole.items() if rank < size}
        for chosen, pattern in [
            ("cl100k_base", t.native("cl100k_base")._pat_str),
            ("regex:.", "."),
        ]:
            native = tiktoken.Encoding(
                "x", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
            )
            assert tokcore.load(f"{file}#{chosen}").encode(TEXT) == native.encode(TEXT)


def test_saved_truncation_padding_and_dropout_are_switched_off_and_named(tmp_path):
    native = tokenizers.Tokenizer.from_file(str(t.hub_file(t.GPT2, "tokenizer.json")))
    native.enable_truncation(4)
    native.enable_padding(length=10**9)
    native.model.dropout = 0.9
    native.save(str(tmp_path / "tok.json"))
    tokenizer = tokcore.load(tmp_path / "tok.json")
    assert tokenizer.encode(TEXT) == t.reference_ids(t.GPT2, TEXT)
    assert all(word in tokenizer.info.notes[0] for word in ("truncation", "padding", "dropout"))


def test_the_file_is_read_as_it_is_and_auto_as_transformers_does():
    assert t.load(t.SMOLLM).encode("    1") == [289, 33]
    assert t.load(f"auto:{t.SMOLLM}").encode("    1") == [333, 216, 33]
    assert "other ids" in t.load(f"auto:{t.SMOLLM}").info.notes[0]


def test_the_config_adds_its_tokens_and_bos(tmp_path):
    from transformers import TokenizersBackend

    folder = folder_with(
        tmp_path,
        tokenizer_json=t.hub_file(t.GPT2, "tokenizer.json").read_bytes(),
        tokenizer_config_json={
            "added_tokens_decoder": {"50257": {"content": "<think>", "special": False}},
            "bos_token": "<|endoftext|>",
            "pad_token": {"__type": "AddedToken", "content": "<pad>"},
            "add_bos_token": True,
        },
    )
    text = "a<think>b<pad>"
    ids = TokenizersBackend.from_pretrained(folder).encode(text, add_special_tokens=False)
    assert ids == [64, 50257, 65, 50258]
    assert tokcore.load(folder).encode(text, add_special=True) == [50256, *ids]


@pytest.mark.parametrize(
    ("repo", "files"),
    [
        (t.BERT, ["vocab.txt"]),
        (t.BERT_UNCASED, ["vocab.txt"]),
        (t.GPT2, ["vocab.json", "merges.txt"]),
        (t.T5, ["spiece.model", "tokenizer_config.json", "config.json"]),
    ],
)
def test_older_files_go_through_transformers(repo, files, tmp_path):
    for file in files:
        shutil.copyfile(t.hub_file(repo, file), tmp_path / file)
    text = "Hello, naïve World"
    assert tokcore.load(tmp_path).encode(text, add_special=True) == t.native(repo).encode(text).ids


@pytest.mark.parametrize("prefix", ["", "auto:"])
def test_a_config_cannot_name_a_server_file(prefix, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("[UNK]\nswordfish\n")
    keys = ("vocab_file", "vocab", "tokenizer_file", "merges", "gguf_file")
    config = {"tokenizer_class": "BertTokenizer", "init_inputs": [str(secret)]}
    folder = folder_with(
        tmp_path,
        vocab_txt=b"[UNK]\n[CLS]\n[SEP]\nhello\n",
        tokenizer_config_json=config | dict.fromkeys(keys, str(secret)),
    )
    pieces = [token.piece for token in tokcore.load(prefix + folder).vocabulary()]
    assert "hello" in pieces
    assert "swordfish" not in pieces


@pytest.mark.parametrize("prefix", ["", "auto:"])
def test_a_model_with_no_vocabulary_is_refused(prefix, tmp_path):
    folder = folder_with(tmp_path, config_json={"model_type": "gpt2"})
    with pytest.raises(tokcore.LoadError, match="no tokenizer") as caught:
        tokcore.load(prefix + folder)
    assert caught.value.reason == "no-tokenizer"


DOUBLING = {"type": "Replace", "pattern": {"String": "§"}, "content": "§§§§"}
HARMFUL = {
    "longer": tiny_tokenizer(normalizer={"type": "Sequence", "normalizers": [DOUBLING] * 30}),
    "the id 4,000,000,000": tiny_tokenizer(
        model={"type": "WordLevel", "vocab": {"[UNK]": 0, "a": 4 * 10**9}, "unk_token": "[UNK]"}
    ),
    "cannot be read": tiny_tokenizer(
        normalizer={"type": "Precompiled", "precompiled_charsmap": "AAAA"}
    ),
    "vocabulary is empty": tiny_tokenizer(model={"type": "BPE", "vocab": {}, "merges": []}),
    "share a rank": b"YQ== 0\nYg== 0\n",
    "line 2": b"YQ== 0\nwhat is this\n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "not a tokenizer": b"",
}


@pytest.mark.parametrize("cause", HARMFUL)
def test_harmful_files_are_refused_with_the_cause(cause):
    source = locate_upload("mine", {"mine.bin": HARMFUL[cause]}, "me", "cl100k_base")
    with pytest.raises(tokcore.LoadError, match=cause):
        build(source)


def test_the_trial_refuses_what_is_too_slow_or_too_large(monkeypatch):
    try_out(locate_upload("fine", {"tokenizer.json": tiny_tokenizer()}, "me"))
    split = {"type": "Split", "pattern": {"Regex": "(?=(a*a*)b)a|a"}, "behavior": "Isolated"}
    slow = tiny_tokenizer(pre_tokenizer=split | {"invert": False})
    monkeypatch.setenv("TOKCORE_LIMIT_TOKENIZER_SECONDS", "1")
    with pytest.raises(tokcore.TokcoreError, match=r"TOKENIZER_SECONDS|could not encode"):
        try_out(locate_upload("slow", {"tokenizer.json": slow}, "me"))
    monkeypatch.setenv("TOKCORE_LIMIT_TOKENIZER_MEMORY_MB", "60")
    with pytest.raises(tokcore.LoadError):
        try_out(locate_upload("large", {"tekken.json": t.TEKKEN_FILE.read_bytes()}, "me"))


def test_files_past_the_size_limit_are_refused_unread(tmp_path):
    with (tmp_path / "tokenizer.json").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(tokcore.LimitError, match="100 MB"):
        tokcore.load(tmp_path)


def test_damaged_files_give_only_clear_errors(tmp_path):
    ranks = b"".join(t.write_gpt2_ranks(tmp_path / "r").read_bytes().splitlines(True)[:300])
    config = {"bos_token": "hello", "added_tokens_decoder": {"3": {"content": "<x>"}}}
    samples = [
        {"x.tiktoken": ranks},
        {"x.model": t.MIXTRAL_FILE.read_bytes()},
        {"tokenizer.json": tiny_tokenizer(), "tokenizer_config.json": json.dumps(config).encode()},
    ]
    generator, refused = random.Random(0), 0
    for files in samples * 60:
        name = generator.choice(list(files))
        data = bytearray(files[name])
        at = generator.randrange(len(data))
        data[at : at + generator.choice([1, 1, 9, 10**7])] = generator.choices(
            b'09-"{[ \n\xff', k=1
        )
        refused += 1
        with suppress(tokcore.TokcoreError):
            source = locate_upload("x", files | {name: bytes(data)}, "me", "cl100k_base")
            build(source).tokenize(TEXT, add_special=True).rows()
            refused -= 1
    assert 60 < refused < 180
