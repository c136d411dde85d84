"""Reading conversations, and the command."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.chat.support import (
    ARGUMENTS,
    SUM,
    TEMPLATES,
    TOOLS,
    WITH_CALL,
    auto,
    run,
    turns,
)
from tests.support.tokenizers import SMOLLM
from tokcore.operations.chat.conversation import parse_variables
from tokcore.operations.chat.examples import parse, split_conversations

SHAREGPT = [{"from": "human", "value": "2+2?"}, {"from": "gpt", "value": "4"}]


@pytest.mark.parametrize(
    "given",
    [
        json.dumps(SUM),
        json.dumps({"model": "any", "messages": SUM}, indent=2).replace("\n", "\r\n"),
        json.dumps(SUM).encode("utf-8-sig"),
        json.dumps(SUM).encode("utf-16"),
        "\n\n".join(map(json.dumps, SUM)),
        json.dumps([{"id": 1, "conversations": SHAREGPT, "system": "", "tools": ""}]),
        {"Messages": [{"Role": m["role"].title(), "Content": m["content"]} for m in SUM]},
        {"messages": json.dumps(SUM)},
        [{**message, "tool_calls": None} for message in SUM],
        tuple(SHAREGPT),
    ],
)
def test_forms_of_one_conversation(given):
    conversation = parse(given)
    assert (conversation.messages, conversation.tools) == (SUM, None)


def test_sharegpt_with_tools():
    said = [
        ("human", "Is it warm?"),
        ("function_call", json.dumps({"name": "weather", "arguments": ARGUMENTS})),
        ("observation", '{"celsius":21}'),
        ("gpt", "Yes."),
    ]
    conversation = parse(
        {
            "system": "Be brief.",
            "conversations": [{"from": who, "value": text} for who, text in said],
            "tools": json.dumps(TOOLS),
        }
    )
    expected = json.loads(json.dumps(WITH_CALL).replace("abc123xyz", "call00001"))
    assert (conversation.messages, conversation.tools) == (expected, TOOLS)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (" ", "is empty"),
        ("[]", "no messages"),
        ('[\n{"role": "user",}]', "line 2, column"),
        ('{"messages": 3}', "no list of messages"),
        ('[{"role": "user", "text": "Hi"}]', 'Message 1 has no "content"'),
        ('[{"content": "Hi"}]', 'no "role"'),
        ('[{"role": "user", "content": 4}]', "not text"),
        (json.dumps({"messages": SUM, "tools": [1]}), "tools are not"),
        (json.dumps([SUM, SUM]), "2 conversations"),
        ("[" * 100_000, "too deeply"),
        (b'[{"role": "user", "content": "\xe9"}]', "not UTF-8"),
        ([{"role": "user", "content": {1}}], "holds a set"),
    ],
    ids=range(12),
)
def test_bad_input_names_its_cause(given, cause):
    with pytest.raises(tokcore.TokcoreError, match=cause):
        parse(given)


def test_a_lone_surrogate_is_replaced_and_reported():
    result = run('[{"role": "user", "content": "a\\ud800"}]', "llama-3")
    assert "a\ufffd" in result.text and "1 lone surrogate" in result.notes[0]


KEYS = st.sampled_from(
    [
        "role",
        "content",
        "from",
        "value",
        "messages",
        "tools",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "type",
        "text",
        "id",
        "system",
        "thinking",
        "function_call",
        "tool_call_id",
    ]
)
WORDS = st.sampled_from(["user", "assistant", "tool", "function_call", "image", "", " ", "{}", "["])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
DAMAGED = st.builds(
    lambda index, key, value: [
        {**message, key: value} if n == index else message for n, message in enumerate(WITH_CALL)
    ],
    st.integers(0, 4),
    st.just("content") | KEYS,
    VALUES | st.builds(lambda value: [{"name": "f", "arguments": value}], VALUES),
)


@settings(max_examples=150)
@given(
    VALUES | DAMAGED | DAMAGED.map(lambda messages: {"messages": messages, "tools": TOOLS}),
    st.sampled_from(["llama-3", "llama-4", "mistral-tekken", "mixtral-8x7b"]),
    st.sampled_from([None, TEMPLATES["tools"]]),
)
def test_any_json_gives_a_result_or_a_message(value, name, template):
    try:
        result = run(json.dumps(value), name, template=template)
    except tokcore.TokcoreError as error:
        assert str(error).encode()
    else:
        assert sum(row["tokens"] for row in result.rows()) == len(result.assistant_mask)
        assert json.dumps(result.to_dict(), ensure_ascii=False, allow_nan=False).encode()


@given(st.binary(max_size=20), st.integers(0, 60))
def test_any_bytes_give_conversations_or_a_message(noise, place):
    data = json.dumps(SUM).encode()
    try:
        assert all(
            parse(found).messages
            for found in split_conversations(data[:place] + noise + data[place:])
        )
    except tokcore.TokcoreError as error:
        assert str(error).endswith(".")


def test_variables():
    typed = "enable_thinking=False, date=26 Jul 2024 list=[1, 2]"
    assert parse_variables(typed) == {
        "enable_thinking": False,
        "date": "26 Jul 2024",
        "list": [1, 2],
    }
    assert parse_variables('{"a": null}') == {"a": None} and parse_variables(" ") == {}
    with pytest.raises(tokcore.TokcoreError, match="not name=value"):
        parse_variables("enable_thinking")


def test_command_json(cli, tmp_path):
    file, template = tmp_path / "chat.json", tmp_path / "reasoning.jinja"
    file.write_text(json.dumps(SHAREGPT))
    template.write_text(TEMPLATES["reasoning"], "utf-8-sig")
    expected = auto().apply_chat_template(
        SUM,
        chat_template=TEMPLATES["reasoning"],
        add_generation_prompt=True,
        return_assistant_tokens_mask=True,
        enable_thinking=False,
    )
    got = cli(
        *("chat", "-t", SMOLLM, file, "--template", template, "--generation-prompt"),
        *("--var", "enable_thinking=false", "--format", "json", "--check-auto"),
    )
    assert got.json["ids"] == expected["input_ids"]
    assert got.json["assistant_mask"] == expected["assistant_masks"]
    assert got.json["text"] == auto().decode(expected["input_ids"])
    assert [w["code"] for w in got.json["warnings"]] == ["boundary-merge"]
    assert [advice["code"] for advice in got.json["advice"]] == ["pad-is-eos"]
    assert "gives the same ids" in got.err


def test_command_table_escapes_control_characters(cli):
    got = cli("chat", "-t", "mixtral-8x7b", stdin=json.dumps(turns("\x1b[2J")).encode())
    assert got.status == 0 and "\x1b" not in got.out
    assert "[INST] \\x1b[2J [/INST]" in got.out and "Advice, double-bos" in got.out


def test_command_with_several_conversations_or_tokenizers(cli):
    lines = "\n".join(json.dumps({"messages": turns(text)}) for text in ("One", "Two")).encode()
    arguments = ("chat", "-t", "mixtral-8x7b", "--format", "json")
    refused = cli(*arguments, stdin=lines)
    assert refused.status == 2 and "2 conversations" in refused.err and not refused.out
    assert "Two" in cli(*arguments, "--number", "2", stdin=lines).json["text"]
    rows = cli(*arguments, "-t", SMOLLM, "--number", "1", stdin=lines).json
    assert [row["tokenizer"] for row in rows] == ["mixtral-8x7b", SMOLLM]
