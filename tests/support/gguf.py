"""GGUF files written with llama.cpp's own package, and llama.cpp's ids for them."""

import hashlib
import json
import shutil
import subprocess
from functools import cache
from tempfile import NamedTemporaryFile

import gguf
import pytest
from gguf import TokenType

import tokcore
from tests.support.data import shared

WITH_VECTORS = ["bert-bge", "deepseek-coder", "gpt-2", "llama-spm", "phi-3", "starcoder"]
SHARED_FILES = [*WITH_VECTORS, "gpt-neox"]
PRE_OF_FAMILY = {
    "deepseek_v3": "deepseek-v3",
    "gptoss": "gpt-4o",
    "llama3_1": "llama-bpe",
    "qwen3": "qwen2",
}


def shared_file(stem):
    return shared(f"data/gguf/{stem}.gguf")


@cache
def load_shared(stem):
    return tokcore.load(shared_file(stem))


def write_gguf(path, settings, **others):
    """`settings` are the keys under `tokenizer.ggml.`, and a None leaves one out."""
    writer = gguf.GGUFWriter(path, "llama")
    keys = {f"tokenizer.ggml.{key}": value for key, value in settings.items()} | others
    adders = {
        bool: writer.add_bool,
        int: writer.add_uint32,
        str: writer.add_string,
        list: writer.add_array,
    }
    for key, value in keys.items():
        if value is not None:
            adders[type(value)](key, value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def byte_level(*words, **settings):
    """The settings of a tiny tokenizer: the 256 bytes, `ab` by its one merge, and these words."""
    from tokenizers.pre_tokenizers import ByteLevel

    tokens = [*sorted(ByteLevel.alphabet()), "ab", *words]
    return {"model": "gpt2", "pre": "gpt-2", "tokens": tokens, "merges": ["a b"], **settings}


def converted(folder, pre, rows=0):
    """A model's settings and other keys, as llama.cpp's converter gives them for its folder."""
    spec = json.loads((folder / "tokenizer.json").read_bytes())
    pieces = {i: piece for piece, i in spec["model"]["vocab"].items()}
    types = dict.fromkeys(pieces, TokenType.NORMAL)
    for token in spec["added_tokens"]:
        text = token["content"]
        is_control = token["special"] or text.startswith(("<|", "<｜"))
        pieces[token["id"]] = text if is_control else text.replace("▁", " ")
        types[token["id"]] = TokenType.CONTROL if is_control else TokenType.USER_DEFINED
    ids = range(max(rows, max(pieces) + 1))
    special = gguf.SpecialVocab(folder, load_merges=True)
    spelled = {"unk": "unknown", "pad": "padding", "sep": "seperator"}
    settings = {
        "model": "gpt2",
        "pre": pre,
        "tokens": [pieces.get(i, f"[PAD{i}]") for i in ids],
        "token_type": [int(types.get(i, TokenType.UNUSED)) for i in ids],
        "merges": special.merges,
        **{f"{spelled.get(r, r)}_token_id": i for r, i in special.special_token_ids.items()},
        **{f"add_{role}_token": adds for role, adds in special.add_special_token.items()},
    }
    return settings, {"tokenizer.chat_template": special.chat_template}


def ollama_store(folder):
    """Ollama's store, with three models."""
    data = shared_file("phi-3").read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    (folder / "blobs").mkdir()
    (folder / f"blobs/sha256-{digest}").write_bytes(data)
    for path, kinds in {
        "registry.ollama.ai/library/phi3/latest": ["model", "template"],
        "hf.co/Owner/Phi-GGUF/Q4_K_M": ["model"],
        "registry.ollama.ai/library/large/cloud": [],
    }.items():
        layers = [
            {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
            for kind in kinds
        ]
        (manifest := folder / "manifests" / path).parent.mkdir(parents=True)
        manifest.write_text(json.dumps({"layers": layers}))
    return str(folder)


def llama_tokenize(file, text, add_special=False, parse_special=True, log=False):
    """The ids that llama.cpp gives; with `log`, what it prints as it loads the file."""
    program = shutil.which("llama-tokenize")
    if not program:
        pytest.skip("needs llama.cpp's llama-tokenize")
    flags = {"--no-bos": not add_special, "--no-parse-special": not parse_special}
    flags |= {"--log-disable": not log, "--ids": True, "--no-escape": True}
    with NamedTemporaryFile() as prompt:
        prompt.write(text.encode())
        prompt.flush()
        command = [program, "-m", file, "-f", prompt.name, *filter(flags.get, flags)]
        done = subprocess.run(command, capture_output=True, check=True)
    return done.stderr.decode(errors="replace") if log else json.loads(done.stdout)
