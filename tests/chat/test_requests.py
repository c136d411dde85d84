"""What a server or a trainer really gives the model, where a template alone does not tell."""

import json

import pytest

import tokcore
from tests.chat.support import (
    CALL,
    CASES,
    CHATML,
    SUM,
    TEMPLATES,
    TOOLS,
    WITH_CALL,
    auto,
    auto_family,
    run,
    text_of,
    trl_template,
    turns,
    warning,
    with_tokens,
)
from tests.chat.test_makers import mistral
from tests.support.data import shared
from tests.support.tokenizers import EMBEDDED, load, reference_ids

TWO_TURNS = turns("2+2?", "4", "3+3?", "6")


def test_case_continue_final():
    from mistral_common.protocol.instruct.messages import AssistantMessage, UserMessage
    from mistral_common.protocol.instruct.request import ChatCompletionRequest

    path = CASES / "continue_final.json"
    messages = json.loads(path.read_text())["messages"]
    expected = auto().apply_chat_template(messages, continue_final_message=True)["input_ids"]
    result = run(path)
    assert result.ids == expected and result.count == 36 and not result.warnings
    opened = AssistantMessage(content=messages[1]["content"], prefix=True)
    request = ChatCompletionRequest(messages=[UserMessage(content=messages[0]["content"]), opened])
    expected = mistral("mistral-tekken").encode_chat_completion(request).tokens
    assert run(path, "mistral-tekken").ids == expected and len(expected) == 9
    with pytest.raises(tokcore.TokcoreError, match="Turn one of them off"):
        run(path, generation_prompt=True)


@pytest.mark.parametrize("template", [CHATML, TEMPLATES["tools"]])
@pytest.mark.parametrize("text", ["It is ", "It is\n", "It"])
def test_an_open_message_keeps_what_transformers_keeps(template, text):
    messages = turns("Hi", text)
    settings = {"chat_template": template, "continue_final_message": True, "tokenize": False}
    result = run({"messages": messages, "continue_final_message": True}, template=template)
    assert result.text == auto().apply_chat_template(messages, **settings)
    assert text_of(result, trained=True).strip() == text.strip()


@pytest.mark.parametrize("template", [None, TEMPLATES["tools"]])
def test_an_answer_with_no_weight_is_not_trained_on(template):
    messages = [TWO_TURNS[0], {**TWO_TURNS[1], "weight": 0}, *TWO_TURNS[2:]]
    result = run(messages, template=template)
    assert text_of(result, trained=True) == "6<|im_end|>\n" and not result.warnings


def test_a_requests_keys_are_applied_or_reported():
    request = {"messages": SUM[:1], "enable_thinking": False, "response_format": {"type": "json"}}
    result = run({**request, "model": "any", "temperature": 0}, template=TEMPLATES["reasoning"])
    assert result.text.endswith("assistant\n<think>\n\n</think>\n\n")
    assert [note.split(":")[0] for note in result.notes] == ["response_format is not applied"]


def test_case_openai_call():
    template, path = trl_template("qwen3_8"), CASES / "openai_call.json"
    messages = json.loads(path.read_text())["messages"]
    messages[1]["tool_calls"][0]["function"]["arguments"] = {"city": "Paris"}
    expected = auto().apply_chat_template(messages, chat_template=template, tokenize=False)
    assert run(path, template=template).text == expected


def test_a_template_that_wants_arguments_as_text_gets_them():
    template = "{{ 'call ' + messages[1].tool_calls[0].function.arguments }}"
    assert run(CASES / "openai_call.json", template=template).text == 'call {"city": "Paris"}'


@pytest.mark.parametrize("name", ["gptoss", "o200k_harmony"])
def test_case_harmony_two_turns(name):
    path = CASES / "harmony_two_turns.json"
    result = run(path, name)
    expected = auto_family("gptoss").apply_chat_template(json.loads(path.read_text()))
    assert result.ids == expected["input_ids"] and not result.warnings
    assert not run(TWO_TURNS[:3], name, generation_prompt=True).warnings


def test_the_advice_for_harmony_names_the_last_answers_ending(tmp_path):
    tokens = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>"]
    tokenizer = with_tokens(tmp_path, tokens, ["<|endoftext|>"], trl_template("gptoss"))
    for messages in (TWO_TURNS, TWO_TURNS[:3]):
        message = warning(tokcore.chat(tokenizer, messages), "no-stop-token").message
        assert "<|return|>" in message and "<|end|>" not in message


def test_harmony_writes_tools_as_gpt_oss_does():
    fields = {
        "city": {"type": "string", "description": "Where", "nullable": True},
        "unit": {"type": "string", "enum": ["C", "F"], "default": "C"},
        "days": {"type": "array", "items": {"type": "integer"}, "default": [1]},
        "any": {"type": "array"},
        "either": {"type": ["string", "null"]},
        "one": {
            "oneOf": [{"type": "string", "description": "A"}, {"type": "number", "default": 1}]
        },
        "place": {
            "type": "object",
            "properties": {"x": {"type": "number"}, "y": {}},
            "required": ["x"],
        },
        "stops": {
            "type": "array",
            "items": {"type": "object", "properties": {"x": {"type": "boolean"}}},
        },
    }
    parameters = {"type": "object", "properties": fields, "required": ["city"]}
    functions = [{"name": "plan", "description": "Plan", "parameters": parameters}]
    functions.append({"name": "now", "description": "The time"})
    tools = [*TOOLS, *({"type": "function", "function": function} for function in functions)]
    thinking = [*WITH_CALL[:2], {**WITH_CALL[2], "thinking": "Look it up."}, WITH_CALL[3]]
    for messages, prompt in ((WITH_CALL, False), (thinking, True), (WITH_CALL[1:3], False)):
        settings = {"add_generation_prompt": prompt, "reasoning_effort": "low", "tools": tools}
        expected = auto_family("gptoss").apply_chat_template(messages, **settings)["input_ids"]
        result = run({"messages": messages, **settings}, "o200k_harmony")
        assert result.text == auto_family("gptoss").decode(expected) and result.ids == expected


def test_a_format_that_stops_at_the_next_role(tmp_path):
    stops = ["<|endoftext|>", "<|user|>", "<|observation|>"]
    tokenizer = with_tokens(tmp_path, [*stops, "<|assistant|>"], stops, trl_template("glm4moe"))
    for messages in (SUM, WITH_CALL[1:], WITH_CALL[1:3], TWO_TURNS):
        result = tokcore.chat(tokenizer, messages)
        assert not result.warnings and "<|user|>" in warning(result, "stops-at-next-role").message
    assert text_of(result, message=2, trained=True).endswith("4<|user|>")


def test_a_template_that_forgets_to_close_the_last_answer_is_at_fault():
    template = CHATML.replace("<|im_end|>\n", "{{ '<|im_end|>\n' if not loop.last }}")
    assert warning(run(TWO_TURNS, template=template), "no-stop-token")


def test_gemmas_tool_responses_are_not_trained_on(tmp_path):
    stops = ["<turn|>", "<|tool_response>"]
    tokens = [*stops, "<|turn>", "<|tool_call>", "<tool_call|>", "<tool_response|>", '<|"|>']
    tokenizer = with_tokens(tmp_path, tokens, stops, trl_template("gemma4"))
    results = [{"name": "weather", "response": {"sky": sky, "heat": 21}} for sky in ("Sun", "Fog")]
    answer = {"role": "assistant", "content": "Warm.", "tool_calls": [CALL]}
    result = tokcore.chat(tokenizer, [SUM[0], {**answer, "tool_responses": results}])
    call = '<|tool_call>call:weather{city:<|"|>Zürich<|"|>,days:2}<tool_call|>'
    assert text_of(result, trained=True) == f"{call}<|tool_response>Warm.<turn|>\n"
    assert "Fog" in result.text and not result.warnings


def test_an_escaped_result_is_noted_but_is_no_fault():
    result = run(WITH_CALL, "o200k_harmony")
    assert not result.warnings and "as a JSON string" in result.notes[0]


@pytest.mark.parametrize("name", EMBEDDED)
def test_an_embedded_format_says_which_models_it_serves(name):
    (note,) = run(name=name).notes
    models = {"llama-3": "Llama 3.1 to 3.3", "llama-4": "Scout", "mistral-tekken": "NeMo"}
    assert models.get(name, "Mixtral 8x7B") in note


def test_llama_3s_note_gives_the_size_of_the_repos_header():
    template = trl_template("llama3_1")
    theirs = auto_family("llama3_1").apply_chat_template(SUM, chat_template=template)["input_ids"]
    ours = run(name="llama-3")
    assert f"{len(theirs) - ours.count} tokens" in ours.notes[0]


def test_a_row_of_ids_is_shown_with_its_mask():
    ids = reference_ids("mixtral-8x7b", "Say hi: hi there")
    row = {"input_ids": [1, *ids, 2], "labels": [-100] * 4 + [*ids[3:], 2]}
    result = run(row, "mixtral-8x7b")
    assert result.ids == row["input_ids"]
    assert result.assistant_mask == [int(label != -100) for label in row["labels"]]


def test_case_openai_messages(cli):
    load("cl100k_base")
    arguments = ("chat", "-t", "gpt-4-0613", CASES / "openai_messages.json", "--generation-prompt")
    found = cli(*arguments, "--format", "json").json
    assert found["count"] == 27 and "estimate" in found["format"] and not found["warnings"]


def test_openais_counts_equal_the_apis():
    requests = json.loads(shared("data/openai-prompt-tokens.json").read_text())
    expected = [request["tokens"] for request in requests]
    results = [run(request, "gpt-3.5-turbo", generation_prompt=True) for request in requests]
    assert [result.count for result in results] == expected and len(expected) == 24
    assert [result.warnings for result in results if result.warnings] == []
    batch = [{"body": request} for request in requests] * 2
    assert tokcore.count_chats(load("gpt-3.5-turbo"), batch).lengths.tolist() == expected * 2


@pytest.mark.parametrize(("model", "expected"), [("gpt-4", 105), ("gpt-4o", 101)])
def test_the_example_in_openais_cookbook(model, expected):
    load("o200k_base")
    place = {"type": "string", "description": "The city and state, e.g. San Francisco, CA"}
    unit = {"type": "string", "description": "The unit of temperature to return"}
    fields = {"location": place, "unit": {**unit, "enum": ["celsius", "fahrenheit"]}}
    function = {
        "name": "get_current_weather",
        "description": "Get the current weather in a given location",
        "parameters": {"type": "object", "properties": fields, "required": ["location"]},
    }
    system = "You are a helpful assistant that can answer to questions about the weather."
    messages = turns("What's the weather like in San Francisco?", system=system)
    tools = [{"type": "function", "function": function}]
    assert run(messages, model, tools=tools, generation_prompt=True).count == expected


def test_openais_frame_stays_out_of_the_tokenizer_itself():
    load("o200k_base")
    assert not run(WITH_CALL, "gpt-4o", tools=TOOLS).warnings
    assert load("gpt-4o").encode("<|im_start|>") == reference_ids("o200k_base", "<|im_start|>")
    for name in ("text-embedding-3-small", "o200k_base"):
        with pytest.raises(tokcore.TokcoreError, match="Name a chat model, such as gpt-4"):
            run(name=name)
