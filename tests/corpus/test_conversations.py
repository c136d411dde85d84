import json
import shlex

import pandas as pd
import pytest
from transformers import AutoTokenizer

import tokcore
from tests.chat.support import CASES, auto, turns
from tests.corpus.support import texts
from tests.support.tokenizers import GPT2, SMOLLM, load, reference_ids
from tokcore import TokcoreError
from tokcore.operations.chat.examples import parse
from tokcore.reading import Corpus, Options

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


def test_a_named_side_or_completion_is_counted_with_its_prompt():
    pairs = CASES / "preference.jsonl"
    for column, tokens in (("chosen", 72 + 39), ("rejected", 68 + 43), ("*", 222)):
        assert (
            tokcore.stats(load(SMOLLM), pairs, conversation_column=column).rows()[0]["tokens"]
            == tokens
        )
    (row,) = tokcore.stats(load(SMOLLM), CASES / "alpaca.json", conversation_column="output").rows()
    assert row["longest"] == 77


def request(question, model="gpt-4o"):
    return {"model": model, "messages": [{"role": "user", "content": question}]}


def recipe(question):
    """OpenAI's count for one user's message."""
    return 3 + 1 + len(reference_ids("o200k_base", question)) + 3


@pytest.mark.parametrize("column", ["*", "messages", "body", "body.messages"])
def test_chat_and_stats_read_a_batch_file_alike(cli, tmp_path, column):
    load("o200k_base")
    questions = ["Hello there", "When is the last boat?"]
    lines = [{"custom_id": q, "url": "/v1/chat/completions", "body": request(q)} for q in questions]
    (path := tmp_path / "batch.jsonl").write_text("\n".join(map(json.dumps, lines)))
    result = tokcore.stats(load("gpt-4o"), path, conversation_column=column)
    assert result.rows()[0]["input_tokens"] == sum(map(recipe, questions))
    assert not any("untrained" in note for note in result.notes)
    one = cli("chat", "-t", "gpt-4o", path, "--number", 2, "--format", "json")
    assert one.json["count"] == recipe(questions[1])


def test_a_log_is_grouped_and_priced_with_input_and_output_apart(cli, tmp_path):
    load("o200k_base")
    said = [
        ("search", "Where is it?", "By the pier."),
        ("help", "Hi", "Hello"),
        ("help", "?", "Yes"),
    ]
    log = [
        {
            "feature": feature,
            "request": request(question),
            "response": {"choices": [{"message": {"role": "assistant", "content": answer}}]},
        }
        for feature, question, answer in said
    ]
    (path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, log)))
    arguments = ("stats", "-t", "gpt-4o", "-t", "gpt-4o-mini", path, "--conversation-column", "*")
    priced = ("--group-by", "feature", "--price", "gpt-4o=2/10", "--volume", 3_000_000)
    found = cli(*arguments, *priced, "--rows", tmp_path / "rows.csv", "--format", "json").json
    inputs = [recipe(question) for _, question, _ in said]
    outputs = [len(reference_ids("o200k_base", answer)) + 1 for *_, answer in said]
    total, help_group = found["totals"][0], found["groups"][2]
    assert total["input_cost"] == pytest.approx(sum(inputs) * 2e-6)
    assert total["output_cost"] == pytest.approx(sum(outputs) * 1e-5)
    assert total["monthly_cost"] == pytest.approx(total["cost"] * 1e6)
    assert (help_group["group"], help_group["output_tokens"]) == ("help", sum(outputs[1:]))
    assert found["verdict"].startswith("gpt-4o-mini is cheapest")
    assert pd.read_csv(tmp_path / "rows.csv")["input_tokens"].tolist() == inputs * 2
    again = cli(*shlex.split(found["command"])[1:], "--format", "json").json
    assert again["groups"] == found["groups"]
    assert "output_tokens" in cli(*arguments, *priced).out


def test_a_bare_prompt_is_priced_with_the_opening_of_its_answer():
    prompt = CHATS[0][:1]
    (row,) = tokcore.count_chats(load(SMOLLM), [prompt] * 3).rows()
    bare, opened = (
        len(auto().apply_chat_template(prompt, add_generation_prompt=on)["input_ids"])
        for on in (False, True)
    )
    assert (row["tokens"], row["input_tokens"], row["output_tokens"]) == (3 * bare, 3 * opened, 0)


def test_progress_only_rises(tmp_path):
    rows = [{"messages": turns("word " * (n % 7 * 300 + 1), "Yes")} for n in range(800)]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    corpus, shares = Corpus(path, Options(conversation_column="messages")), []
    tokcore.stats(
        load(SMOLLM), corpus, progress=lambda p: shares.append(corpus.share_done(p.bytes))
    )
    assert shares == sorted(shares) and len(set(shares)) > 2 and shares[-1] > 0.95


def test_options_that_do_not_apply_are_refused():
    for options in ({"parallel": "id"}, {"add_special": True}, {"text_column": "id"}):
        with pytest.raises(TokcoreError):
            tokcore.stats(load(SMOLLM), FRAME, conversation_column="messages", **options)
