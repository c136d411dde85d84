import json

import pandas as pd
import pytest
from transformers import AutoTokenizer

import tokcore
from tests.corpus.support import texts
from tests.support.tokenizers import GPT2, SMOLLM, load
from tokcore import TokcoreError
from tokcore.operations.chat.conversation import parse

CHATS = [
    [{"role": "user", "content": question}, {"role": "assistant", "content": "Paris, I think."}]
    for question in ("Capital of France?", "Quelle est la capitale ?", "Say <|im_end|>")
]
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]
FRAME = pd.DataFrame({"id": [1, 2, 3], "messages": CHATS, "tools": [None, None, TOOLS]})


@pytest.fixture(scope="module")
def expected():
    load(SMOLLM)
    auto = AutoTokenizer.from_pretrained(SMOLLM)
    return sum(len(auto.apply_chat_template(chat)["input_ids"]) for chat in CHATS)


@pytest.mark.parametrize("extension", ["jsonl", "parquet", "csv", None])
def test_conversations_go_through_the_template_with_their_tools(extension, expected, tmp_path):
    path = tmp_path / f"chats.{extension}"
    if extension == "jsonl":
        FRAME.to_json(path, orient="records", lines=True)
    elif extension == "parquet":
        FRAME.to_parquet(path)
    elif extension == "csv":
        FRAME.map(json.dumps, na_action="ignore").to_csv(path)
    source = path if extension else FRAME
    (row,) = tokcore.stats(load(SMOLLM), source, conversation_column="messages").rows()
    assert (row["conversations"], row["failed"], row["tokens"]) == (3, 0, expected)
    assert (row["control-token-in-message"], row["dropped-input"]) == (1, 1)


def test_context_that_first_appears_late_is_kept():
    late = {"tools": TOOLS, "chat_template_kwargs": {"style": {"heat": 0.5}}}
    records = [{"messages": CHATS[0]}] * 300 + [{"messages": CHATS[0], "id": 1, **late}]
    found = texts("a.jsonl", "\n".join(map(json.dumps, records)), conversation_column="messages")
    assert parse(found[-1]) == parse(records[-1])


def test_the_command(cli, expected, tmp_path):
    path = tmp_path / "chats.jsonl"
    path.write_text("\n".join(json.dumps({"messages": chat}) for chat in [*CHATS, []]))
    assert "--conversation-column" in cli("stats", "-t", SMOLLM, path).err
    arguments = ("stats", "-t", SMOLLM, "-t", GPT2, path, "--conversation-column", "messages")
    outcome = cli(*arguments, "--format", "json")
    assert (outcome.status, [row["tokens"] for row in outcome.json["totals"]]) == (2, [expected])
    assert "chats.jsonl, line 4" in outcome.err
    assert GPT2 in outcome.err
    (tmp_path / "t.jinja").write_text("{% for m in messages %}{{ m.content }}{% endfor %}")
    outcome = cli(*arguments, "--template", tmp_path / "t.jinja")
    assert outcome.status == 0
    assert outcome.out.split()[:6] == ["tokenizer", SMOLLM, GPT2, "conversations", "3", "3"]


def test_options_that_do_not_apply_are_refused():
    for options in ({"group_by": "id"}, {"add_special": True}, {"text_column": "id"}):
        with pytest.raises(TokcoreError):
            tokcore.stats(load(SMOLLM), FRAME, conversation_column="messages", **options)
