"""Tokenizers from GGUF files and Ollama's store. test_llama_cpp.py checks their ids at length."""

import json
import os
import pickle
import random
import struct
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings

import tokcore
from tests.support.data import flores, vectors
from tests.support.gguf import (
    SHARED_FILES,
    WITH_VECTORS,
    byte_level,
    load_shared,
    ollama_store,
    shared_file,
    write_gguf,
)
from tests.support.texts import texts
from tokcore.loading import Access, build, locate, locate_upload
from tokcore.loading.trial import try_out

TEXT = "Hello, naïve wörld 猫 🦊\n    x = 12345</s> <|endoftext|><|user|>\n [SEP] a"
MESSAGES = [{"role": "user", "content": "Hi"}]
TEMPLATE = "{% for m in messages %}{{ bos_token }}{{ m.content }}{% endfor %}"


@pytest.mark.parametrize("stem", WITH_VECTORS)
def test_the_shared_files_give_their_vectors(stem):
    pairs = vectors(stem, "gguf")
    assert len(pairs) == 46
    assert load_shared(stem).encode_many(text for text, _ in pairs) == [ids for _, ids in pairs]
    assert not load_shared(stem).info.notes


@pytest.mark.parametrize("stem", SHARED_FILES)
def test_every_feature_agrees_with_the_ids(stem):
    tokenizer = load_shared(stem)
    ids = tokenizer.encode(TEXT)
    assert pickle.loads(pickle.dumps(tokenizer)).encode(TEXT) == ids
    explained = tokcore.explain(tokenizer, TEXT)
    assert explained.ids == ids and explained.stages and explained.why("naïve").rows()
    assert any("hello" in row["text"] for row in tokcore.vocab(tokenizer, "hello").rows())
    assert tokcore.card(tokenizer).facts["Context window"] != "not stated"
    with pytest.raises(tokcore.TokcoreError, match="converted from"):
        tokcore.extend(tokenizer, ["tokcore"])


@pytest.mark.parametrize("stem", SHARED_FILES)
@settings(max_examples=40)
@given(text=texts())
def test_lossless_means_that_the_text_comes_back(stem, text):
    tokenizer = load_shared(stem)
    found = tokenizer.tokenize(text, parse_special=False)
    if not any(token.kind in ("unknown", "added") for token in found.tokens):
        assert found.lossless == (tokenizer.decode(found.ids) == text)
    assert tokcore.explain(tokenizer, text).ids == tokenizer.encode(text)


@pytest.mark.slow
@pytest.mark.parametrize("stem", SHARED_FILES)
def test_counting_by_shortcuts_changes_no_count(stem):
    lines = flores().text[::60].tolist()
    documents = [
        *lines,
        "\n".join([*lines[:3_000], *[TEXT, "<|end|>\nab 'ſa \U00013460's"] * 9_000]),
    ]
    tokenizer = load_shared(stem)
    whole = sum(map(len, tokenizer.encode_many(documents)))
    assert tokcore.stats(tokenizer, documents).to_dataframe().tokens[0] == whole


def test_the_header_gives_roles_window_and_templates(tmp_path):
    phi = load_shared("phi-3")
    assert (phi.prefix, phi.info.roles["eos"], phi.info.context_window) == ((1,), 32000, 4096)
    assert tokcore.chat(phi, MESSAGES).text.startswith("<s><|user|>\nHi<|end|>")
    assert "no tokenizer.ggml.pre" in load_shared("gpt-neox").info.notes[0]
    templates = {"tokenizer.chat_template": TEMPLATE, "tokenizer.chat_template.tool_use": "x"}
    file = write_gguf(tmp_path / "x.gguf", byte_level(eos_token_id=999), **templates)
    info = tokcore.load(file).info
    assert info.chat_templates == {"default": TEMPLATE, "tool_use": "x"}
    assert "eos_token_id is 999" in info.notes[0] and info.paths == (file,)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"pre": "kimi-k2"}, "pre = 'kimi-k2'"),
        ({"pre": "not-yet-invented"}, "not-yet-invented"),
        ({"model": "t5"}, "model = 't5'"),
        ({"model": "bert", "normalizer.lowercase": False}, "lowercase = False"),
        ({"model": None}, "no tokenizer"),
        ({"model": "llama"}, "token_type"),
        ({"model": "llama", "token_type": [3] * 257}, "<0x00>"),
        ({"merges": None}, "merges"),
        ({"merges": ["a nothing"]}, "nothing"),
        ({"tokens": ["a", "a"]}, "'a' twice"),
        ({"tokens": [b"\xff"]}, "not UTF-8"),
        ({"tokens": [1, 2]}, "wrong type"),
        ({"token_type": [1]}, "shorter"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(changes, named, tmp_path):
    with pytest.raises(tokcore.LoadError, match=named):
        tokcore.load(write_gguf(tmp_path / "x.gguf", byte_level(**changes)))


def header(*parts, keys=1, version=3):
    return b"GGUF" + struct.pack("<IQQ", version, 0, keys) + b"".join(parts)


def text(data):
    return struct.pack("<Q", len(data)) + data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (header(keys=2**60), "keys"),
        (header(struct.pack("<Q", 2**63)), "a key of"),
        (header(text(b"k"), struct.pack("<IQ", 8, 2**64 - 1)), "100 MB"),
        (header(text(b"k"), struct.pack("<IIQ", 9, 0, 2**40)), "lists of over"),
        (header(text(b"k"), struct.pack("<IIQQ", 9, 8, 3, 2**64 - 1), bytes(99)), "100 MB"),
        (header(text(b"k"), struct.pack("<IIQ", 9, 9, 1)), "unknown type 9"),
        (header(*[text(b"k"), struct.pack("<IB", 0, 0)] * 2, keys=2), "twice"),
        (header(version=1), "version 1"),
        (header(version=3 << 24), "big-endian"),
        (header(text(b"k")), "more of its start"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_count_and_length_is_bounded(data, cause):
    with pytest.raises(tokcore.TokcoreError, match=cause):
        locate_upload("x", {"x.gguf": data}, "me")


def test_damaged_headers_give_only_clear_errors(tmp_path):
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁a", "\n"]
    common = {"token_type": [2, 3, 3] + [1] * 258, "bos_token_id": 1, "add_bos_token": True}
    kinds = [
        byte_level("<s>", "x" * 9, "yy", "zz") | common,
        {"model": "llama", "tokens": pieces, "scores": [0.5] * 261} | common,
        {"model": "bert", "tokens": pieces} | common,
        {"model": "gemma4", "tokens": [*pieces, "a", "▁"], "merges": ["▁ a"], "bos_token_id": 1},
    ]
    others = {"llama.context_length": 9, "tokenizer.chat_template": TEMPLATE}
    samples = [write_gguf(tmp_path / "x.gguf", kind, **others).read_bytes() for kind in kinds]
    generator, loaded = random.Random(0), 0
    for sample in samples * 250:
        data = bytearray(sample)
        # Near a key, where the types and counts are, or anywhere.
        key = data.find(b"tokenizer.", generator.randrange(len(data))) + generator.randrange(50)
        at = generator.choice([key, generator.randrange(len(data))])
        size = generator.choice([1, 1, 1, 4, 8])
        damage = generator.choice([generator.randbytes(size), b"\xff" * size, b"\x05", b""])
        data[at : at + generator.choice([size, size, size, 10**6])] = damage
        with suppress(tokcore.TokcoreError):
            tokenizer = build(locate_upload("x", {"x.gguf": bytes(data)}, "me"))
            tokenizer.tokenize(TEXT, add_special=True).rows()
            loaded += 1
    assert 30 < loaded < 600


def test_an_upload_needs_only_the_files_start_and_keeps_only_its_header():
    whole = shared_file("llama-spm").read_bytes()
    source = locate_upload("mine", {"start.bin": whole + b"weights" * 99_999}, "me")
    assert source.size == len(whole)
    try_out(source)
    assert build(source).encode(TEXT) == load_shared("llama-spm").encode(TEXT)


@pytest.mark.slow
def test_a_file_of_five_gigabytes_is_not_read(tmp_path):
    file = tmp_path / "large.gguf"
    file.write_bytes(shared_file("gpt-2").read_bytes())
    os.truncate(file, 5 * 10**9)
    code = (
        f"import tokcore; print(tokcore.load({str(file)!r}).encode('Hello'));"
        "print(*open('/proc/self/io'), *open('/proc/self/status'))"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    figures = dict(line.split()[:2] for line in out.splitlines()[1:] if len(line.split()) > 1)
    assert out.startswith("[15496]")
    assert int(figures["rchar:"]) < 30_000_000 and int(figures["VmHWM:"]) < 400_000


def test_a_folder_says_which_file_it_read(tmp_path):
    for name in ("a-Q2_K", "a-Q4_K_M"):
        write_gguf(tmp_path / f"{name}.gguf", byte_level(name))
    write_gguf(tmp_path / "mmproj-Q4_K_M.gguf", {})
    tokenizer = tokcore.load(tmp_path)
    assert tokenizer.token(257).piece == "a-Q4_K_M"
    assert "this is a-Q4_K_M.gguf" in tokenizer.info.notes[0]
    shard = write_gguf(tmp_path / "a-00002-of-00002.gguf", {}, **{"split.no": 1})
    with pytest.raises(tokcore.LoadError, match="first shard"):
        tokcore.load(shard)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", ollama_store(tmp_path))


def test_ollama_models_load_and_their_go_templates_are_named(store, cli):
    ids = load_shared("phi-3").encode(TEXT)
    for name in ("phi3", "phi3:latest", "library/Phi3", "hf.co/owner/phi-gguf:q4_k_m"):
        tokenizer = tokcore.load(f"ollama:{name}")
        assert tokenizer.encode(TEXT) == ids
        assert ("Go template" in "".join(tokenizer.info.notes)) == ("hf.co" not in name)
    outcome = cli("chat", "-t", "ollama:phi3", stdin=json.dumps(MESSAGES).encode())
    assert outcome.status == 0 and "not rendered" in outcome.err


@pytest.mark.parametrize(
    ("name", "trusted", "reason", "words"),
    [
        ("phi3", False, "forbidden", "owner"),
        ("absent", False, "forbidden", "owner"),
        ("phi3:14b", True, "not-found", "It has phi3:latest"),
        ("../../blobs", True, "not-found", "ollama pull"),
        ("large:cloud", True, "no-tokenizer", "cloud"),
    ],
)
def test_ollama_refusals(store, name, trusted, reason, words):
    with pytest.raises(tokcore.LoadError, match=words) as caught:
        locate(f"ollama:{name}", Access(trusted))
    assert caught.value.reason == reason
