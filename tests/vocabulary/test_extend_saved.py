"""The saved tokenizer is the original with more tokens, to a user of transformers."""

import json
import shutil
import subprocess
import sys

import pytest
import tokenizers

import tokcore
from tests.support.tokenizers import BERT, GPT2, ROBERTA, SMOLLM, T5, XLMR, hub_file, load

WORD = "zyxq"
SETTINGS = [
    *("special_tokens_map", "chat_template", "clean_up_tokenization_spaces", "model_input_names"),
    *("model_max_length", "padding_side", "truncation_side"),
]


def auto(source):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(source)


def saved(tokenizer, tmp_path):
    tokcore.extend(tokenizer, WORD, [WORD]).save(tmp_path / "saved")
    return auto(tmp_path / "saved")


def behaviour(tokenizer):
    pair = tokenizer(f"A {WORD} , isn't it", "So it is.", return_token_type_ids=True)
    return {
        **{name: getattr(tokenizer, name) for name in SETTINGS},
        "size": len(tokenizer),
        "special": sorted(tokenizer.all_special_ids),
        "single": tokenizer(f"A {WORD} here").data,
        "pair": pair.data,
        "decoded": tokenizer.decode(pair.input_ids, skip_special_tokens=True),
    }


def extended_by_transformers(source):
    original = auto(source)
    original.add_tokens([WORD])
    return original


def folder_with(tmp_path, name, **files):
    folder = tmp_path / "model"
    folder.mkdir()
    shutil.copyfile(hub_file(name, "tokenizer.json"), folder / "tokenizer.json")
    for stem, value in files.items():
        (folder / f"{stem}.json").write_text(json.dumps(value))
    return folder


@pytest.mark.parametrize(
    "name", [BERT, ROBERTA, T5, GPT2, SMOLLM, pytest.param(XLMR, marks=pytest.mark.slow)]
)
def test_a_real_tokenizer_keeps_its_roles_and_encodings(name, tmp_path):
    from transformers import DataCollatorForLanguageModeling

    copy, original = saved(load(name), tmp_path), extended_by_transformers(name)
    assert behaviour(copy) == behaviour(original)
    if name in (BERT, ROBERTA, XLMR):
        batches = []
        for tokenizer in (copy, original):
            collator = DataCollatorForLanguageModeling(
                tokenizer, mlm_probability=0.5, return_tensors="np", seed=1
            )
            batch = collator([tokenizer(f"A {WORD} and many more words."), tokenizer("Few.")])
            batches.append({key: value.tolist() for key, value in batch.items()})
        assert batches[0] == batches[1]
        assert original.mask_token_id in batches[0]["input_ids"][0]


@pytest.mark.slow
def test_a_process_without_transformers_saves_the_same_and_never_imports_it(tmp_path):
    script = (
        "import sys, tokcore; tokcore.extend(sys.argv[1], 'zyxq', ['zyxq']).save(sys.argv[2]);"
        "assert 'transformers' not in sys.modules"
    )
    original = extended_by_transformers(BERT)
    subprocess.run([sys.executable, "-c", script, BERT, tmp_path / "saved"], check=True)
    assert behaviour(auto(tmp_path / "saved")) == behaviour(original)


def test_the_rest_of_a_configuration_is_kept(tmp_path):
    config = {
        "tokenizer_class": "GPT2Tokenizer",
        "padding_side": "left",
        "truncation_side": "left",
        "unk_token": None,
        "image_token": "<image>",
        "extra_special_tokens": {"audio_token": "<audio>"},
        "processor_class": "LlavaProcessor",
        "tokenizer_file": "/elsewhere/tokenizer.json",
    }
    older = {"pad_token": {"content": "<pad>", "lstrip": False}}
    folder = folder_with(tmp_path, GPT2, tokenizer_config=config, special_tokens_map=older)
    copy, original = saved(folder, tmp_path), extended_by_transformers(folder)
    assert behaviour(copy) == behaviour(original)
    assert (copy.image_token, copy.audio_token, copy.padding_side) == ("<image>", "<audio>", "left")
    written = json.loads((tmp_path / "saved/tokenizer_config.json").read_bytes())
    assert written["processor_class"] == "LlavaProcessor" and "tokenizer_file" not in written


@pytest.mark.parametrize(
    "files",
    [
        {"config": {"model_type": "cohere"}},  # whose class pads on the left
        {"tokenizer_config": {"tokenizer_class": "LlamaTokenizerFast"}},  # overruled, as DeepSeek's
    ],
)
def test_a_class_gives_its_padding_side_but_no_token_that_is_not_there(files, tmp_path):
    folder = folder_with(tmp_path, GPT2, **files)
    copy = saved(folder, tmp_path)
    assert copy.padding_side == auto(folder).padding_side
    assert len(copy) == load(GPT2).vocab_size + 1


def test_padding_that_only_tokenizer_json_sets_is_kept(tmp_path):
    config = {"tokenizer_class": "PreTrainedTokenizerFast"}
    folder = folder_with(tmp_path, GPT2, tokenizer_config=config)
    native = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    native.enable_padding(direction="left", pad_id=50256, pad_token="<|endoftext|>")
    native.enable_truncation(3, direction="left")
    native.save(str(folder / "tokenizer.json"))
    assert behaviour(saved(folder, tmp_path)) == behaviour(extended_by_transformers(folder))


@pytest.mark.parametrize("name", [BERT, pytest.param(ROBERTA, marks=pytest.mark.slow)])
def test_a_masked_models_file_alone_keeps_its_roles(name, tmp_path):
    copy = saved(folder_with(tmp_path, name) / "tokenizer.json", tmp_path)
    assert copy.special_tokens_map == auto(name).special_tokens_map
    assert copy("a", "b") == auto(name)("a", "b")


def test_a_configured_start_token_keeps_a_pairs_type_ids(tmp_path):
    config = {"tokenizer_class": "GPT2Tokenizer", "bos_token": "<|endoftext|>"}
    folder = folder_with(tmp_path, GPT2, tokenizer_config=config | {"add_bos_token": True})
    original = extended_by_transformers(folder)
    original.add_bos_token = True  # transformers 5 follows it only when it is set like this
    assert behaviour(saved(folder, tmp_path)) == behaviour(original)
