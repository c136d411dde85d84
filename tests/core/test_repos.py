"""Repos as their makers lay them out: templates, windows, makers' files, and what does not fit."""

import json
import shutil
from functools import cache
from importlib.resources import files

import pytest
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.validator import ValidationMode
from mistral_common.tokens.tokenizers.base import SpecialTokens
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

import tokcore
from tests.support import tokenizers as t
from tests.support.data import FAMILIES
from tests.support.hub import tiny_tokenizer
from tokcore.loading import build, locate_upload

PLAIN = "{% for m in messages %}{{ m.content }} {% endfor %}"
WITH_TOOLS = "{% for tool in tools %}{{ tool | tojson }}\r\n{% endfor %}" + PLAIN
HELLO = [{"role": "user", "content": "hello world"}]
TOOLS = [{"type": "function", "function": {"name": "add", "description": "Add", "parameters": {}}}]
LLAMA_FILE = files("llama_models") / "llama3/tokenizer.model"


def folder_of(path, contents):
    for name, data in contents.items():
        (path / name).parent.mkdir(exist_ok=True)
        text = data if isinstance(data, bytes | str) else json.dumps(data)
        (path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def tiny(path, contents):
    return tokcore.load(folder_of(path, {"tokenizer.json": tiny_tokenizer(), **contents}))


def test_additional_templates_are_chosen_as_transformers_chooses(tmp_path):
    from transformers import AutoTokenizer

    contents = {
        "tokenizer.json": t.hub_file(t.GPT2, "tokenizer.json").read_bytes(),
        "tokenizer_config.json": b'{"chat_template": "replaced by the files"}',
        "chat_template.jinja": PLAIN.encode(),
        "additional_chat_templates/tool_use.jinja": WITH_TOOLS.encode(),
    }
    reference = AutoTokenizer.from_pretrained(folder_of(tmp_path, contents))
    uploaded = build(locate_upload("mine", contents, "me"))
    for tokenizer in (tokcore.load(tmp_path), tokcore.load(f"auto:{tmp_path}"), uploaded):
        for tools in (None, TOOLS):
            wanted = reference.apply_chat_template(HELLO, tools=tools)["input_ids"]
            assert tokcore.chat(tokenizer, {"messages": HELLO, "tools": tools}).ids == wanted


def test_a_processors_template_is_the_default_unless_the_tokenizer_has_its_own(tmp_path):
    processor = {"chat_template.json": {"chat_template": PLAIN}}
    assert tokcore.chat(tiny(tmp_path, processor), HELLO).ids == [1, 2]
    both = tiny(tmp_path, {"tokenizer_config.json": {"chat_template": "own"}})
    assert both.info.chat_templates == {"default": "own", "processor": PLAIN}


@pytest.mark.parametrize(
    ("name", "window"), [(t.MINILM, 256), (t.ROBERTA, 512), (t.GPT2, 1024), (t.WHISPER, 448)]
)
def test_the_window_of_a_hub_model(name, window):
    assert t.load(name).info.context_window == window


YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32_768}


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ({}, 2_048),
        ({"max_position_embeddings": 40_960}, 40_960),
        ({"text_config": {"max_position_embeddings": 512}}, 512),
        ({"max_position_embeddings": 40_960, "rope_scaling": YARN}, 131_072),
    ],
)
def test_the_model_has_the_last_word_on_its_window(model, window, tmp_path):
    contents = {"config.json": model, "tokenizer_config.json": {"model_max_length": 2_048}}
    assert tiny(tmp_path, contents).info.context_window == window


@pytest.mark.parametrize(("outer", "inner"), [([1, 2], None), ([1, 2], 1), (None, 2)])
def test_stop_tokens_beside_a_text_config_are_those_of_generate(outer, inner, tmp_path):
    from transformers import GenerationConfig

    model = {"eos_token_id": outer, "text_config": {"eos_token_id": inner}}
    stops = GenerationConfig.from_model_config(dict(model)).eos_token_id
    found = tiny(tmp_path, {"config.json": model}).info.stop_ids
    assert list(found) == (stops if isinstance(stops, list) else [stops])


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_the_real_families_are_read_rightly_and_without_a_note(family):
    info = t.load(family).info
    assert info.notes == () and info.chat_templates
    assert family != "qwen3" or info.context_window == 40_960
    assert family != "gemma3" or info.stop_ids == (1, 106)


@cache
def small_tekken():
    spec = json.loads(t.TEKKEN_FILE.read_bytes())
    spec["config"] |= {"default_vocab_size": 4_000, "default_num_special_tokens": 100}
    first = ["<unk>", "<s>", "</s>"]
    names = dict.fromkeys([*first, *(token.value for token in SpecialTokens)])
    special = [{"rank": i, "token_str": name, "is_control": True} for i, name in enumerate(names)]
    return spec | {"vocab": spec["vocab"][:3_900], "special_tokens": special}


def tekken_of(version):
    spec = small_tekken() | {"config": small_tekken()["config"] | {"version": version}}
    effort = {"type": "enum", "accepts_none": True, "default": "high", "values": ["none", "high"]}
    settings = {"model_settings_builder": {"reasoning_effort": effort}}
    return spec | settings if version == "v15" else spec


def call(call_id):
    return {"id": call_id, "type": "function", "function": {"name": "add", "arguments": "{}"}}


CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Add [INST] these"},
    {"role": "user", "content": "twice"},
    {"role": "assistant", "tool_calls": [call("first0000"), call("second000")]},
    {"role": "tool", "content": "seven", "tool_call_id": "second000"},
    {"role": "tool", "content": "three", "tool_call_id": "first0000"},
    {"role": "assistant", "content": "Done."},
    {"role": "user", "content": "Thanks"},
]


def assert_chats_as_mistral_does(folder, file):
    reference = MistralTokenizer.from_file(file, ValidationMode.agnostic)
    request = ChatCompletionRequest.from_openai(CONVERSATION, TOOLS)
    result = tokcore.chat(folder, {"messages": CONVERSATION, "tools": TOOLS})
    assert result.ids == reference.encode_chat_completion(request).tokens
    assert "dropped-input" not in [warning.code for warning in result.warnings]


@pytest.mark.parametrize("version", ["v3", "v7", "v11", "v13", "v15"])
def test_a_tekken_file_gets_the_encoder_of_its_version(version, tmp_path):
    folder_of(tmp_path, {"tekken.json": tekken_of(version)})
    assert_chats_as_mistral_does(tmp_path, tmp_path / "tekken.json")


@pytest.mark.parametrize("name", ["240323.model.v3", "241114.model.v7"])
def test_mistrals_sentencepiece_files_do_too(name):
    file = files("mistral_common") / f"data/mistral_instruct_tokenizer_{name}"
    assert_chats_as_mistral_does(file, file)


def test_a_version_that_is_too_new_still_counts_text(tmp_path):
    tokenizer = tokcore.load(folder_of(tmp_path, {"tekken.json": tekken_of("v99")}))
    assert tokenizer.encode("a")
    with pytest.raises(tokcore.TokcoreError, match="v99"):
        tokcore.chat(tokenizer, HELLO)


@pytest.mark.parametrize(
    ("name", "file"),
    [("llama-3", LLAMA_FILE), ("mistral-tekken", t.TEKKEN_FILE), ("mixtral-8x7b", t.MIXTRAL_FILE)],
)
def test_a_copy_of_a_makers_file_is_the_embedded_one(name, file, tmp_path):
    copy = tokcore.load(shutil.copyfile(file, tmp_path / "mine"))
    found, wanted = (tokcore.chat(each, CONVERSATION[:3]) for each in (copy, t.load(name)))
    assert (found.ids, found.warnings) == (wanted.ids, wanted.warnings)
    assert (copy.info.roles, copy.info.stop_ids) == (
        t.load(name).info.roles,
        t.load(name).info.stop_ids,
    )


@pytest.mark.parametrize("layout", ["tekken", "ranks", "llama"])
def test_tiktoken_layouts_keep_their_configuration(layout, tmp_path):
    name, first = str(tmp_path), {"tekken": 4_000, "ranks": 50_256, "llama": 128_255}[layout]
    if layout == "tekken":
        folder_of(tmp_path, {"tekken.json": tekken_of("v7")})
    elif layout == "llama":  # its last reserved token gets a name
        shutil.copyfile(LLAMA_FILE, tmp_path / "tokenizer.model")
    else:
        lines = t.write_gpt2_ranks(tmp_path / "tiktoken.model").read_bytes().splitlines(True)
        (tmp_path / "tiktoken.model").write_bytes(b"".join(lines[:3_000]))
        name += "#cl100k_base"
    added = {first: {"content": "<end>", "special": True}, first + 1: {"content": "<think>"}}
    settings = {"added_tokens_decoder": added, "eos_token": "<end>"}
    contents = {
        "tokenizer_config.json": settings | {"chat_template": "<think>{{ eos_token }}"},
        "config.json": {"max_position_embeddings": 77, "eos_token_id": first},
    }
    folder_of(tmp_path, contents)
    tokenizer = tokcore.load(name)
    info = tokenizer.info
    assert tokcore.chat(tokenizer, HELLO).ids == [first + 1, first]
    assert (info.context_window, info.stop_ids, info.notes) == (77, (first,), ())
    tokens = tokcore.explain(tokenizer, "<think><end>", parse_special=False).tokenization.tokens
    assert tokens[0].kind == "added" and first not in [token.id for token in tokens]


LAYOUTS = {
    "tokenizer.json": tiny_tokenizer,
    "tekken.json": lambda: tekken_of("v7"),
    "tokenizer.model": t.MIXTRAL_FILE.read_bytes,
    "vocab.txt": lambda: "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nhello\n",
}


@pytest.mark.parametrize("file", LAYOUTS)
def test_what_does_not_fit_is_noted_in_every_layout(file, tmp_path):
    folder_of(tmp_path, {file: LAYOUTS[file]()})
    assert not [note for note in tokcore.load(tmp_path).info.notes if "disagree" in note]
    settings = {"added_tokens_decoder": {"1": {"content": "<mine>"}}, "pad_token": "<nowhere>"}
    model = {"vocab_size": 2, "eos_token_id": [2, 99_999]}
    folder_of(tmp_path, {"tokenizer_config.json": settings, "config.json": model})
    notes = " ".join(tokcore.load(tmp_path).info.notes)
    for words in (
        "<mine> should be 1",
        "pad_token is <nowhere>",
        "eos_token_id 99999",
        "2 embedding rows",
    ):
        assert words in notes


@pytest.mark.parametrize("name", t.HUB)
def test_a_sound_repo_gets_no_such_note(name):
    assert not [note for note in t.load(name).info.notes if "disagree" in note or "rows" in note]
