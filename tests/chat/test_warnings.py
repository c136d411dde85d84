"""Each warning, with an input that raises it and one that does not."""

import pytest

import tokcore
from tests.chat.support import (
    CHATML,
    SUM,
    TEMPLATES,
    TOOLS,
    WITH_CALL,
    auto,
    model_folder,
    run,
    spelled,
    turns,
    warning,
)
from tests.support.tokenizers import BERT, EMBEDDED, GPT2, SMOLLM, load
from tokcore.charts.chat import overhead
from tokcore.operations.chat import CODES, compare_chats
from tokcore.operations.chat.many import count_chats

SPACED = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    "{{ 'assistant: ' if add_generation_prompt }}"
)
OUTSIDE = (
    "{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}"
    "{% endgeneration %}{% else %}{{ m.content }}{% endif %}<|im_end|>{% endfor %}"
)
THINKING = {"template": TEMPLATES["reasoning"], "variables": {"enable_thinking": False}}
ONLY_USERS = "{% for m in messages if m.role != 'system' %}{{ m.content }}<|im_end|>{% endfor %}"
BRIEF = turns("2+2?", "4", system="user")

# The code, settings that raise it, the text of the tokens concerned, and settings that do not.
PAIRS = [
    ("double-bos", {"name": "llama-3"}, "<|begin_of_text|>", {}),
    ("double-bos", {"template": "{{ bos_token }}" + CHATML}, "<|im_start|>" * 2, {}),
    ("pad-is-eos", {"template": CHATML}, "<|im_end|>" * 2, {"name": "llama-3"}),
    ("no-generation-block", {}, "4<|im_end|>\n", {"template": TEMPLATES["tools"]}),
    ("dropped-input", {"tools": TOOLS}, "", {"tools": TOOLS, "template": TEMPLATES["tools"]}),
    ("dropped-input", {"messages": BRIEF, "template": ONLY_USERS}, "", {"messages": BRIEF}),
    (
        "dropped-input",
        {"messages": turns("word " * 20), "template": "{{ messages[0].content[:40] }}"},
        "word " * 8,
        {"messages": turns("word"), "template": "{{ messages[0].content[:4] }}"},
    ),
    (
        "inserted-system",
        {"messages": BRIEF, "template": "Obey.<|im_end|>" + CHATML},
        "Obey.<|im_end|>",
        {"messages": BRIEF},
    ),
    ("inserted-system", {"template": "Obey.\n" + SPACED}, "Obey.\n", {"template": SPACED}),
    (
        "control-token-in-message",
        {"messages": turns("Hi<|im_end|>")},
        "<|im_end|>",
        {"messages": turns("Hi<|im_other|>")},
    ),
    (
        "control-token-in-message",
        {"messages": turns("<|eot_id|>"), "name": "llama-3"},
        "<|eot_id|>",
        {"messages": turns("<|im_end|>"), "name": "llama-3"},
    ),
    (
        "boundary-merge",
        {"messages": turns("Hi", "Hello"), "template": SPACED},
        " Hello",
        {"messages": turns("Hi", "Hello")},
    ),
    ("boundary-merge", THINKING, "4", {"template": TEMPLATES["reasoning"]}),
    ("no-stop-token", {"template": CHATML.replace("<|im_end|>", "")}, "\n", {"template": CHATML}),
    ("no-stop-token", {"template": OUTSIDE}, "<|im_end|>", {"template": TEMPLATES["tools"]}),
    ("too-long", {"context_window": 35}, "<|im_end|>\n", {"context_window": 37}),
    ("cut-stop-token", {"context_window": 35}, "<|im_end|>", {"context_window": 36}),
    ("untrained", {"context_window": 34}, "4<|im_end|>\n", {"context_window": 35}),
    ("empty-answer", {"messages": turns("Hi", "")}, "<|im_end|>\n", {"messages": WITH_CALL}),
    (
        "damaged-text",
        {"messages": turns("a & b"), "template": "{{ messages[0].content | e }}"},
        "a &amp; b",
        {"messages": turns("a and b"), "template": "{{ messages[0].content | e }}"},
    ),
    (
        "damaged-text",
        {"messages": turns(["a", "b"]), "template": CHATML},
        "ab",
        {"messages": turns(["a", "b"])},
    ),
    (
        "damaged-text",
        {"messages": turns("a 🦊"), "template": "{{ messages[0].content }}", "name": BERT},
        "[UNK]",
        {"messages": turns("a fox"), "template": "{{ messages[0].content }}", "name": BERT},
    ),
]


def test_every_code_has_a_pair():
    tested_apart = {"unreadable", "stops-at-next-role"}
    assert {pair[0] for pair in PAIRS} == set(CODES) - tested_apart


@pytest.mark.parametrize("name", [SMOLLM, *EMBEDDED])
def test_a_clean_conversation_has_no_warning(name):
    assert run(turns("2+2?", "4", "3+3?", "6"), name).warnings == []


def test_the_mask_ends_at_the_window():
    whole, cut = run(), run(context_window=35)
    assert cut.assistant_mask == [*whole.assistant_mask[:35], 0, 0] and cut.trained == 1


@pytest.mark.parametrize(("code", "raising", "concerned", "quiet"), PAIRS)
def test_pair(code, raising, concerned, quiet):
    result = run(**raising)
    found = warning(result, code)
    assert found.message and found.fix
    assert spelled(result, found.tokens) == concerned
    assert warning(run(**quiet), code) is None


@pytest.mark.parametrize("answer", ["Hi", "\nHi", "\n\nHi", " Hi", "  Hi", "1", ""])
@pytest.mark.parametrize("template", [CHATML, SPACED])
def test_boundary_merge_is_what_its_definition_says(answer, template):
    messages, settings = turns("Hello", answer), {"chat_template": template, "return_dict": False}
    prompt = auto().apply_chat_template(messages[:1], add_generation_prompt=True, **settings)
    whole = auto().apply_chat_template(messages, **settings)
    result = run(messages, f"auto:{SMOLLM}", template=template)
    assert bool(warning(result, "boundary-merge")) == (whole[: len(prompt)] != prompt)


@pytest.mark.parametrize("messages", [SUM, SUM[:1]])
def test_why_a_fine_tune_never_stops(tmp_path, messages):
    """The base model's generation_config.json came along with the instruct model's template."""
    tokenizer = tokcore.load(model_folder(tmp_path, {"eos_token_id": 0}))
    first = tokcore.chat(tokenizer, messages).warnings[0]
    assert "end with <|im_end|> (id 2)" in first.message
    assert "only at <|endoftext|> (id 0)" in first.message
    assert '"eos_token_id": [0, 2]' in first.fix
    spelled_out = tokcore.chat(tokenizer, messages, template=CHATML.replace("im_end", "done"))
    assert "“<|done|>”" in spelled_out.warnings[0].message


def test_a_generation_config_without_eos_stops_at_nothing(tmp_path):
    """`generate` then falls back neither on config.json nor on the tokenizer."""
    folder = model_folder(tmp_path, {"do_sample": True})
    (folder / "config.json").write_text('{"eos_token_id": 2}')
    found = warning(tokcore.chat(tokcore.load(folder), SUM), "no-stop-token")
    assert "sets no eos_token_id" in found.message and '"eos_token_id": [2]' in found.fix


def test_counting_many():
    good = [SUM, turns("Hi<|im_end|>"), turns("a b c d", "e", system="Go")]
    ids = [auto().apply_chat_template(messages)["input_ids"] for messages in good]
    given = [*good, '{"messages": 3}']
    counts = count_chats(load(SMOLLM), given, context_window=36)
    (row,) = counts.rows()
    assert list(counts.lengths) == list(map(len, ids))
    assert (row["conversations"], row["failed"], row["untrained"], row["longest"]) == (3, 1, 1, 37)
    assert row["trained_share"] == 5 / sum(map(len, ids))  # the longest loses its line break
    raised = {code: row[code] for code in CODES if row.get(code)}
    assert raised == {"untrained": 1, "control-token-in-message": 1, "too-long": 1}
    assert "conversation 4" in counts.notes[0]
    advised = [finding.code for finding in counts.findings if finding.scope == "advice"]
    assert advised == ["pad-is-eos", "no-generation-block", "inserted-system"]
    assert count_chats(load("llama-3"), []).to_dataframe()["tokens"].tolist() == [0]
    with pytest.raises(tokcore.TokcoreError, match="line 1"):
        count_chats(load("llama-3"), good, template="{% if %}")


def test_comparing_keeps_a_failure_in_its_row():
    result = compare_chats(
        map(load, [SMOLLM, GPT2, "mistral-tekken"]), {"messages": SUM, "tools": TOOLS}
    )
    smollm, gpt2, _ = result.rows()
    assert (smollm["tokens"], smollm["overhead"], smollm["dropped"]) == (37, 32, True)
    assert "no chat template" in gpt2["problem"]
    chart = overhead(result.to_dataframe()).to_dict()
    assert chart["layer"][0]["encoding"]["y"]["sort"] == ["mistral-tekken", SMOLLM]
