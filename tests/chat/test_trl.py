"""Masks against the labels that TRL's trainer builds."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import tokcore
from tests.chat.support import auto, auto_family, run, trl_template, turns, warning
from tests.support.tokenizers import load

pytestmark = pytest.mark.slow  # TRL imports torch
CHATS = [turns("2+2?", "4"), turns("Why é?", "So.\nIt is.", "And?", "Done 🦊", system="Be brief.")]


def trl_labels(tokenizer, rows, assistant_only=False, max_length=None):
    trl = pytest.importorskip("trl", reason="needs TRL")
    from datasets import Dataset
    from trl.chat_template_utils import get_training_chat_template

    trainer = SimpleNamespace(
        _tokenizer=tokenizer,
        chat_template=get_training_chat_template(tokenizer) if assistant_only else None,
        completion_only_loss="prompt" in rows[0],
    )
    settings = trl.SFTConfig(
        assistant_only_loss=assistant_only, max_length=max_length, use_cpu=True
    )
    data = Dataset.from_list(rows)
    return trl.SFTTrainer._prepare_dataset(trainer, data, tokenizer, settings, False, None, "train")


def labels(result):
    return [i if on else -100 for i, on in zip(result.ids, result.assistant_mask, strict=True)]


@pytest.mark.parametrize("name", ["llama3_1", "qwen3"])
def test_a_completion_is_labelled_as_trl_does(name):
    texts = [{"prompt": "Q: 2+2?\nA:", "completion": " It is 4."}]
    listed = [{"prompt": chat[:-1], "completion": chat[-1:]} for chat in CHATS]
    for rows in (texts, listed):
        expected = trl_labels(auto_family(name), rows)
        assert [labels(run(row, name)) for row in rows] == list(expected["labels"])
        cut = len(expected[0]["labels"]) - 2
        kept = trl_labels(auto_family(name), rows[:1] * 3, max_length=cut)
        trained = sum(label != -100 for row in kept for label in row["labels"])
        assert tokcore.audit(load(name), rows[:1] * 3, max_length=cut).trained == trained
        assert (
            tokcore.audit(load(name), expected).trained == tokcore.audit(load(name), rows).trained
        )


@pytest.mark.parametrize("name", ["llama3_1", "gptoss"])
def test_the_template_that_is_named_gives_trls_labels(name):
    advice = warning(run(name=name), "no-generation-block").fix
    swapped = trl_template(advice.split("chat_templates/")[1].split(".jinja")[0])
    expected = trl_labels(auto_family(name), [{"messages": chat} for chat in CHATS], True)
    assert [labels(run(chat, name, template=swapped)) for chat in CHATS] == list(expected["labels"])


def test_the_advice_says_what_trl_does_with_each_of_its_templates(monkeypatch):
    trl = pytest.importorskip("trl", reason="needs TRL")
    from trl.chat_template_utils import get_training_chat_template, has_generation_markers

    from tokcore.operations.chat.advice import trl_advice

    for path in Path(trl.__file__).with_name("chat_templates").glob("*.jinja"):
        if not has_generation_markers(template := path.read_text("utf-8")):
            monkeypatch.setattr(auto(), "chat_template", template)
            advice = trl_advice(template)
            assert f"TRL {trl.__version__.removesuffix('.0')} " in advice
            if "refuses" in advice:
                with pytest.raises(ValueError, match="not training-compatible"):
                    get_training_chat_template(auto())
            else:
                name = advice.split("chat_templates/")[1].split(".jinja")[0]
                assert get_training_chat_template(auto()) == trl_template(name)
