"""The libraries' own objects, wherever a tokenizer is taken."""

import json
import pickle
import sys

import pytest
import sentencepiece
import tiktoken
import tokenizers

import tokcore
from tests.support import tokenizers as t
from tests.support.data import ROOT, real_family

# T5's scores decide the run of dashes by their last bit.
TEXT = "Yes , it 's a wörld ------- of <mine> tokcore 猫 </s>"
MESSAGES = [{"role": "user", "content": TEXT}]
TEMPLATE = "{% for m in messages %}{{ pad_token }}{{ m.content }}{{ eos_token }}{% endfor %}"


def auto(name, **options):
    from transformers import AutoTokenizer

    t.load(name)
    return AutoTokenizer.from_pretrained(name, **options)


def tuned(name):
    tokenizer = auto(name)
    tokenizer.add_tokens(["tokcore"])
    tokenizer.add_special_tokens({"pad_token": "<mine>"})
    tokenizer.chat_template, tokenizer.padding_side = TEMPLATE, "left"
    return tokenizer


@pytest.mark.parametrize("name", [t.GPT2, t.BERT, t.T5])
def test_a_transformers_object_encodes_decodes_and_chats_as_it_does(name):
    theirs = tuned(name)
    theirs(TEXT, truncation=True, max_length=4)  # which leaves its backend truncating
    before = theirs.backend_tokenizer.to_str()
    ours = tokcore.load(theirs)
    assert theirs.backend_tokenizer.to_str() == before and not ours.info.notes
    ids = theirs.encode(TEXT)
    assert ours.encode(TEXT, add_special=True) == ids
    assert ours.decode(ids) == theirs.decode(ids)
    assert tokcore.chat(theirs, MESSAGES).ids == theirs.apply_chat_template(MESSAGES)["input_ids"]
    theirs.add_tokens(["wörld"])
    assert ours.encode(TEXT, add_special=True) == ids != theirs.encode(TEXT)


def test_one_that_splits_special_tokens_still_does():
    theirs = auto(t.GPT2, split_special_tokens=True)
    ours = pickle.loads(pickle.dumps(tokcore.load(theirs)))
    assert tokcore.explain(ours, "a<|endoftext|>").ids == theirs.encode("a<|endoftext|>")


def test_extending_an_object_saves_its_tokens_template_and_settings(tmp_path):
    from transformers import AutoTokenizer

    theirs = tuned(t.BERT)
    tokcore.extend(theirs, ["wörld"]).save(tmp_path / "saved")
    theirs.add_tokens(["wörld"])
    saved = AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert saved(TEXT) == theirs(TEXT)
    for setting in ("chat_template", "padding_side", "special_tokens_map", "model_max_length"):
        assert getattr(saved, setting) == getattr(theirs, setting)


def test_two_objects_of_one_name_are_both_counted():
    pair = auto(t.GPT2), tuned(t.GPT2)
    rows = tokcore.compare([*pair, pair[0]], TEXT).rows()
    assert [row["tokenizer"] for row in rows] == [t.GPT2, f"{t.GPT2} (2)"]
    assert [row["tokens"] for row in rows] == [len(each.encode(TEXT)) for each in pair]


@pytest.mark.slow
def test_an_object_has_its_models_window_and_stops_until_its_eos_is_changed():
    from transformers import AutoTokenizer

    assert (
        tokcore.load(AutoTokenizer.from_pretrained(real_family("qwen3"))).info.context_window
        == 40_960
    )
    theirs = auto(t.SMOLLM)
    assert tokcore.load(theirs).info.stop_ids == (2,)
    theirs.eos_token = "<|endoftext|>"
    assert tokcore.load(theirs).info.stop_ids == (0,)


def test_a_tokenizers_object_keeps_its_truncation_and_dropout():
    theirs = tokenizers.Tokenizer.from_file(str(t.hub_file(t.GPT2, "tokenizer.json")))
    theirs.add_tokens(["tokcore"])
    ids = theirs.encode(TEXT).ids
    theirs.enable_truncation(3)
    theirs.model.dropout = 0.5
    ours = tokcore.load(theirs)
    assert ours.encode(TEXT) == ids and "truncation" in ours.info.notes[0]
    assert (theirs.truncation["max_length"], theirs.model.dropout) == (3, 0.5)


def test_tiktoken_and_sentencepiece_objects():
    base = t.native("llama-3").model
    encoding = tiktoken.Encoding(
        "mine",
        pat_str=base._pat_str,
        mergeable_ranks=base._mergeable_ranks,
        special_tokens={"<mine>": 130_000},
    )
    model = sentencepiece.SentencePieceProcessor(model_file=str(t.MIXTRAL_FILE), add_eos=True)
    text = TEXT.removesuffix("</s>")
    assert tokcore.load(model).encode(text, add_special=True) == model.encode(text)
    wanted = [encoding.encode(text, allowed_special="all"), model.encode(text, add_eos=False)]
    assert [tokcore.explain(each, text).ids for each in (encoding, model)] == wanted
    rows = tokcore.vocab([encoding, model], "<mine>", not_in=model).rows()
    assert [row["id"] for row in rows] == [130_000]
    assert tokcore.Loupe(model, save=False).tokenizer.encode(text) == wanted[1]


@pytest.mark.slow
def test_the_other_kinds_that_transformers_gives():
    from transformers import AutoProcessor, ByT5Tokenizer, MistralCommonBackend

    mistral = MistralCommonBackend(t.TEKKEN_FILE)
    assert tokcore.chat(mistral, MESSAGES).ids == mistral.apply_chat_template(MESSAGES)["input_ids"]
    t.load(t.WHISPER)
    processor = AutoProcessor.from_pretrained(t.WHISPER)
    assert tokcore.load(processor).encode(TEXT, True) == processor.tokenizer.encode(TEXT)
    with pytest.raises(tokcore.LoadError, match="its own Python code"):
        tokcore.load(ByT5Tokenizer())


@pytest.mark.slow
def test_a_real_notebook(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    t.load(t.SMOLLM)
    kernel = {"argv": [sys.executable, "-m", "ipykernel", "-f", "{connection_file}"]}
    (tmp_path / "kernels/ours").mkdir(parents=True)
    (tmp_path / "kernels/ours/kernel.json").write_text(json.dumps(kernel | {"display_name": ""}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    notebook = nbformat.read(ROOT / "tests/fixtures/objects.ipynb", 4)
    nbclient.NotebookClient(notebook, kernel_name="ours", timeout=300).execute()
    for cell, words in zip(notebook.cells[1:], ("SmolLM2", "user", "differently"), strict=True):
        (shown,) = [output.data for output in cell.outputs if "data" in output]
        assert words in shown.get("text/html", shown["text/plain"])
