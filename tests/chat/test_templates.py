"""Jinja templates, against transformers."""

from itertools import compress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.chat.support import (
    CALL,
    CHATML,
    SUM,
    TEMPLATES,
    TOOLS,
    WITH_CALL,
    auto,
    conversations,
    model_folder,
    run,
    spelled,
    text_of,
    turns,
    warning,
    without_blocks,
)
from tests.support.data import cases
from tests.support.tokenizers import GPT2, SMOLLM, load
from tokcore.loading import TRUSTED, build, locate
from tokcore.operations.chat import TemplateError, sandbox
from tokcore.operations.chat.one_conversation import auto_difference, auto_source

AUTO = f"auto:{SMOLLM}"


def case(kind):
    (found,) = cases(kind)
    return run(found["input"], found["tokenizer"]), found["expected"]


def test_case_mask():
    result, expected = case("chat-mask")
    start = expected["assistant_starts_at"]
    assert result.assistant_mask == [0] * start + [1] * (expected["total"] - start)
    assert [t.piece for t in result.tokens.tokens[start:]] == expected["assistant_tail_pieces"]
    assert result.mask_derived and warning(result, "no-generation-block")


def test_case_pad_is_eos():
    result, expected = case("chat-pad-eos")
    assert warning(result, "pad-is-eos").tokens == expected["positions_masked_if_pad_is_ignored"]


def test_case_tools():
    result, expected = case("chat-tools")
    assert result.text == expected["rendered"]
    message = warning(result, "dropped-input").message
    assert "the tool “add”" in message and "the call of “add” in message 2" in message
    assert "named SmolLM" in spelled(result, warning(result, "inserted-system").tokens)
    assert text_of(result, trained=True) == "<|im_end|>\n"


def test_case_count():
    result, expected = case("chat-count")
    assert (result.content, result.count, result.context_window) == tuple(expected.values())
    assert [row["role"] for row in result.rows()] == ["template", "user", "generation prompt"]


@settings(max_examples=30)
@given(conversations(), st.booleans())
def test_smollm_ids_equal_apply_chat_template(messages, prompt):
    expected = auto().apply_chat_template(messages, add_generation_prompt=prompt)["input_ids"]
    assert run(messages, AUTO, generation_prompt=prompt).ids == expected


def check_against_transformers(template, messages, prompt, tools=None, **variables):
    expected = auto().apply_chat_template(
        messages,
        tools=tools,
        chat_template=template,
        add_generation_prompt=prompt,
        return_assistant_tokens_mask=True,
        **variables,
    )
    # The derived mask must be the one that the template's author meant.
    for source, derived in ((template, False), (without_blocks(template), True)):
        result = run(
            messages,
            AUTO,
            tools=tools,
            template=source,
            generation_prompt=prompt,
            variables=variables,
        )
        assert result.mask_derived == derived
        assert result.ids == expected["input_ids"]
        assert result.assistant_mask == expected["assistant_masks"]
        assert sum(row["tokens"] for row in result.rows()) == len(expected["input_ids"])
    return result


@pytest.mark.parametrize("name", TEMPLATES)
@settings(max_examples=15)
@given(conversations(), st.booleans())
def test_ids_and_mask_equal_transformers(name, messages, prompt):
    result = check_against_transformers(TEMPLATES[name], messages, prompt)
    assert not warning(result, "dropped-input") and not warning(result, "inserted-system")


def calling(*results, text=""):
    return [
        {"role": "assistant", "content": text, "tool_calls": [CALL] * len(results)},
        *({"role": "tool", "content": result} for result in results),
    ]


DONE = {"role": "assistant", "content": "Yes."}


@pytest.mark.parametrize("name", ["closing", "inline", "copied", "tools"])
@pytest.mark.parametrize(
    "rest",
    [
        [*calling("21"), DONE],
        [*calling("21", "22"), DONE, *SUM],
        [*calling("21", text="Wait."), *calling("22"), DONE],
        [*calling(""), DONE],
        [*calling("21"), *SUM],
        calling("21"),
    ],
)
def test_a_derived_mask_holds_no_wrapper_of_a_tools_result(name, rest):
    messages = [*turns("Is it warm?"), *rest]
    result = check_against_transformers(TEMPLATES[name], messages, False)
    for number, message in enumerate(messages, 1):
        if message["role"] == "tool":
            assert text_of(result, message=number, content=True).strip() == message["content"]


@pytest.mark.parametrize("text", ["", "Wait."])
def test_a_stop_token_that_opens_a_result_is_trained(tmp_path, text):
    opener = load(SMOLLM).encode("<filename>")
    tokenizer = tokcore.load(model_folder(tmp_path, {"eos_token_id": [2, *opener]}))
    messages = [*turns("Is it warm?"), *calling("21", "22", text=text), DONE]
    result = tokcore.chat(tokenizer, messages, template=without_blocks(TEMPLATES["inline"]))
    assert text_of(result, trained=True).endswith(f"<jupyter_output><filename>{text}Yes.<|im_end|>")
    assert not warning(result, "no-stop-token")


def test_a_header_that_is_always_written_is_in_no_answer():
    template = TEMPLATES["indexed"].replace(" if add_generation_prompt", "")
    check_against_transformers(template, SUM * 2, False)


def test_a_space_after_the_prompt_is_the_answers():
    template = (
        "{% for m in messages %}{{ m.content }}{{ eos_token if m.role != 'user' "
        "else ':' if loop.last else ': ' }}{% endfor %}"
    )
    result = run(turns("Hi", "Hello", "Hi", "Bye"), template=template)
    assert text_of(result, trained=True) == " Hello<|im_end|> Bye<|im_end|>"
    assert not warning(result, "boundary-merge")


def test_tools_tojson_and_strftime_now():
    result = check_against_transformers(TEMPLATES["tools"], WITH_CALL, True, TOOLS)
    assert "Météo <now>" in text_of(result, role="tools")
    assert '"days": 2}}' in text_of(result, message=3, content=True)
    assert [found.code for found in result.advice] == ["pad-is-eos", "no-generation-block"]
    assert not result.warnings


@pytest.mark.parametrize("thinking", [True, False])
def test_variables_and_reasoning(thinking):
    messages = turns("Why?", "<think>\nFirst\n</think>\n\nSo.", "And?", "Done.")
    messages[-1]["thinking"] = "Second"
    result = check_against_transformers(
        TEMPLATES["reasoning"], messages, True, enable_thinking=thinking
    )
    assert result.text.endswith("</think>\n\n") != thinking
    assert result.variables == ["enable_thinking"]
    assert warning(result, "dropped-input").message.endswith(": part of the text of message 2.")


@pytest.mark.parametrize("template", [None, *map(without_blocks, TEMPLATES.values())])
def test_text_that_the_template_also_writes_is_told_apart(template):
    contents = ["system", "user", "assistant", "assistant", "end"]
    result = run(turns(*contents[1:], system=contents[0]), template=template)
    found = [text_of(result, message=n, content=True).strip() for n in range(1, 6)]
    assert found == contents
    assert text_of(result, message=5, content=True, trained=True) == "end"


def test_an_error_has_its_line():
    with pytest.raises(TemplateError, match="line 2: A conversation cannot open") as raised:
        run([{"role": "tool", "content": "1"}], template=TEMPLATES["tools"])
    assert raised.value.line == 2
    for source in ("a\nb\n{% if %}", "a\n{% for m in messages %}\n{{ m.x.y }}{% endfor %}"):
        with pytest.raises(TemplateError, match=r"(?s)line 3.*Line 3: \{"):
            run(template=source)


@pytest.mark.parametrize("name", ["o200k_base", GPT2])
def test_no_format_is_invented(name):
    with pytest.raises(tokcore.TokcoreError, match="has no chat template"):
        run(name=name)
    result = run(name=name, template="{{ messages[0].content }}")
    assert result.ids == load(name).encode("2+2?")


def test_named_templates_and_tokens_are_chosen_as_transformers_does(tmp_path):
    from transformers import AutoTokenizer

    named = {"default": "{{ bos_token }}|{{ unk_token }}|{{ image_token }}", "tool_use": CHATML}
    folder = model_folder(
        tmp_path,
        chat_template=[{"name": name, "template": text} for name, text in named.items()],
        bos_token=None,
        image_token="<filename>",
    )
    (folder / "config.json").write_text('{"bos_token_id": 1}')
    theirs, ours = AutoTokenizer.from_pretrained(folder), tokcore.load(folder)
    for tools, name in ((None, None), (TOOLS, None), (None, "tool_use")):
        expected = theirs.apply_chat_template(SUM, tools, chat_template=name, tokenize=False)
        assert tokcore.chat(ours, SUM, tools=tools, template=name).text == expected


def test_null_and_listed_content_are_shown_as_text_with_a_note():
    listed = [{"type": "text", "text": "2+2?"}]
    result = run([*turns(listed), {"role": "assistant", "content": None, "tool_calls": [CALL]}])
    assert result.ids == auto().apply_chat_template(turns("2+2?", ""))["input_ids"]
    assert "fails on line" in result.notes[0]


def test_notes():
    quoted = {**CALL, "function": {"name": "weather", "arguments": '{"city": "Bern"}'}}
    messages = [*turns("Hi"), {"role": "assistant", "tool_calls": [quoted]}]
    parsed, unread = run(messages, template=TEMPLATES["tools"], variables={"think": 1}).notes
    assert "think changes nothing" in unread and "parsed as a server does" in parsed
    assert not run().notes


def test_a_difference_from_auto_is_found():
    other = build(auto_source(locate(SMOLLM, TRUSTED)))
    messages = turns("a    1")
    expected = auto().apply_chat_template(messages)["input_ids"]
    assert f"gives {len(expected)} ids" in auto_difference(run(messages), other)
    assert auto_difference(run(), other) is None
    assert auto_source(locate("llama-3", TRUSTED)) is auto_source(locate(AUTO, TRUSTED)) is None


@pytest.mark.parametrize("name", [None, *TEMPLATES])
def test_a_longer_conversation_takes_no_more_renderings(monkeypatch, name):
    # A template that writes the time is probed again each second.
    monkeypatch.setattr("tokcore.operations.chat.probe.time", SimpleNamespace(time=lambda: 0))
    template = name and without_blocks(TEMPLATES[name])
    trained = run(template=template).trained
    trips, render = [], sandbox.TemplateChild.render
    monkeypatch.setattr(
        sandbox.TemplateChild, "render", lambda *a: trips.append(len(a[-1])) or render(*a)
    )
    run(SUM * 2, template=template)
    few = list(trips)
    assert run(SUM * 200, template=template).trained == 200 * trained
    assert trips == 2 * few
    assert name or few == [4]


def test_what_a_template_does_by_itself_is_found_for_each_setting():
    template = "{{ 'Obey. ' if strict }}" + CHATML
    for strict in (True, False, True):
        result = run(template=template, variables={"strict": strict})
        assert bool(warning(result, "inserted-system")) == strict


def test_a_closing_eos_does_not_put_the_header_in_the_derived_mask():
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n<think>"
        "{% else %}<|endoftext|>{% endif %}"
    )
    tokenizer = load(SMOLLM)
    messages = [{"role": "user", "content": "2+2?"}, {"role": "assistant", "content": "4"}]
    result = tokcore.chat(tokenizer, messages, template=template)
    trained = compress(result.ids, result.assistant_mask)
    assert tokenizer.decode(trained) == "4<|im_end|><|endoftext|>"
