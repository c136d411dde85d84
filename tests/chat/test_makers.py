"""The embedded tokenizers' formats, against their makers' own encoders and tokenizers."""

import json
import sys
from functools import cache
from importlib import import_module
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.chat.support import (
    ARGUMENTS,
    CALL,
    CHATML,
    TOOLS,
    WITH_CALL,
    conversations,
    run,
    text_of,
    turns,
    warning,
)
from tests.support.tokenizers import EMBEDDED, MIXTRAL_FILE, TEKKEN_FILE, load, native
from tokcore.operations.chat.formats import own_templates


@cache
def mistral(name):
    from mistral_common.protocol.instruct.validator import ValidationMode
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    file = TEKKEN_FILE if "tekken" in name else MIXTRAL_FILE
    return MistralTokenizer.from_file(file, ValidationMode.agnostic)


def makers_ids(name, messages, tools=None):
    """With the generation prompt, which Meta's encoders always add."""
    if not name.startswith("llama"):
        from mistral_common.protocol.instruct.request import ChatCompletionRequest

        request = ChatCompletionRequest.from_openai(messages, tools)
        return mistral(name).encode_chat_completion(request).tokens
    if name == "llama-4":
        pytest.importorskip("torch", reason="Meta's Llama 4 encoder imports torch")
        # Its code for images would need torchvision too, and text never runs it.
        sys.modules.setdefault("llama_models.llama4.preprocess", Mock())
    from llama_models.datatypes import RawMessage, ToolCall

    raw = [
        RawMessage(
            role=message["role"],
            content=message["content"],
            tool_calls=[
                ToolCall(call_id="", tool_name=f["name"], arguments=f["arguments"])
                for f in (call["function"] for call in message.get("tool_calls", []))
            ],
        )
        for message in messages
    ]
    maker = import_module(f"llama_models.llama{name[-1]}.chat_format").ChatFormat(native(name))
    return maker.encode_dialog_prompt(raw).tokens


@pytest.mark.parametrize("name", EMBEDDED)
@settings(max_examples=30)
@given(conversations(), st.booleans())
def test_ids_equal_the_makers(name, messages, doubled):
    messages = [*messages, messages[-1]] if doubled else messages
    result = run(messages, name, generation_prompt=True)
    assert result.ids == makers_ids(name, messages)
    assert not warning(result, "dropped-input") and not warning(result, "no-stop-token")


@pytest.mark.parametrize("name", EMBEDDED)
@pytest.mark.parametrize(
    "messages",
    [
        turns("\n<|eot|><|eot_id|></s>[INST]", "\n\nYes "),
        turns("x" * 30_001),
        turns(system="Alone"),
        [*turns(system="First"), {"role": "assistant", "content": "Hi"}, *turns("Hello")],
    ],
)
def test_edges(name, messages):
    assert run(messages, name, generation_prompt=True).ids == makers_ids(name, messages)


@pytest.mark.parametrize("name", EMBEDDED)
def test_the_mask_is_what_an_answer_adds_to_its_prompt(name):
    messages = turns("2+2?", "4", system="Be brief.")
    prompt, result = makers_ids(name, messages[:-1]), run(messages, name)
    assert result.assistant_mask == [0] * len(prompt) + [1] * (result.count - len(prompt))
    assert result.ids[-1] in load(name).info.stop_ids or result.ids[-1] == 2
    assert result.text == tokcore.decode(load(name), result.ids).source
    assert text_of(result, message=1, content=True).strip() == "Be brief."


@pytest.mark.parametrize("name", ["llama-3", "llama-4", "mistral-tekken"])
def test_tool_calls(name):
    expected = makers_ids(name, WITH_CALL, TOOLS)
    as_text = {**CALL, "function": {"name": "weather", "arguments": json.dumps(ARGUMENTS)}}
    openai = [*WITH_CALL[:2], {"role": "assistant", "tool_calls": [as_text]}, *WITH_CALL[3:]]
    for messages in (WITH_CALL, openai):
        result = run(messages, name, tools=TOOLS, generation_prompt=True)
        assert result.ids == expected
        assert "celsius" in text_of(result, message=4, content=True, trained=False)
        assert bool(warning(result, "dropped-input")) == name.startswith("llama")


@pytest.mark.parametrize("name", ["llama-3", "llama-4"])
@pytest.mark.parametrize("tool", ["brave_search", "code_interpreter"])
def test_metas_built_in_tools(name, tool):
    key = "code" if tool == "code_interpreter" else "query"
    call = {"function": {"name": tool, "arguments": {key: "1 + 1"}}}
    messages = [*turns("Go"), {"role": "assistant", "content": "", "tool_calls": [call]}]
    result = run(messages, name, generation_prompt=True)
    assert result.ids == makers_ids(name, messages)
    assert not warning(result, "dropped-input")


def test_a_makers_refusal_is_passed_on():
    with pytest.raises(tokcore.TokcoreError, match="Tools not implemented"):
        run(WITH_CALL, "mixtral-8x7b")
    with pytest.raises(tokcore.TokcoreError, match="Message 1 has the role 'narrator'"):
        run([{"role": "narrator", "content": "Hi"}], "llama-3")


@pytest.mark.parametrize("name", EMBEDDED)
def test_images_never_reach_a_makers_encoder(name, tmp_path):
    image = {"type": "image_url", "image_url": {"url": (tmp_path / "absent.png").as_uri()}}
    result = run(turns([image, {"type": "text", "text": "What?"}]), name, generation_prompt=True)
    assert result.ids == makers_ids(name, turns("What?"))
    assert "the image" in warning(result, "dropped-input").message


def test_a_template_replaces_the_makers_format():
    assert run(name="llama-3", template=CHATML).text.startswith("<|im_start|>user")
    edited = own_templates(load("llama-4"))["default"] + "{# edited #}"
    assert run(name="llama-4", template=edited).ids == run(name="llama-4").ids
