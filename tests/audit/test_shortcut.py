"""Rows that take their shape's outline, against transformers and against tracing each alone."""

import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.chat.support import (
    CHATML,
    SUM,
    TEMPLATES,
    auto_family,
    conversations,
    turns,
    without_blocks,
)
from tests.support.data import FAMILIES
from tests.support.tokenizers import EMBEDDED, SMOLLM, T5, load
from tokcore.counting.bpe import BpeEngine
from tokcore.counting.encoder import Encoder
from tokcore.operations.chat.figures import Figures
from tokcore.operations.chat.measure import Measurer

TEXTS = [
    "Hello there",
    'x = "a"\nb',
    "12 cats",
    "é 猫 🦊",
    "नमस्ते",
    "a <b> c",
    "\nLine ",
    "zq000001z",
]
ENDS = ["", "", "", " ", "\n"]


def generated(count, tools=True):
    chance = random.Random(0)

    def text():
        return f"{chance.choice(TEXTS)}{chance.randrange(99)}{chance.choice(ENDS)}"

    def row(kind):
        messages = turns(
            *(text() for _ in range(2 + 2 * (kind % 2))), system=chance.choice([None, text()])
        )
        if kind == 2:
            messages[-1]["content"] = f"<think>\n{text()}\n</think>\n\n{text()}"
        if kind < 3 or not tools:
            return {"messages": messages}
        name, key = chance.choice(["get", "look_up"]), chance.choice(["city", "q"])
        schema = {"type": "object", "properties": {key: {"type": "string"}}}
        called = {"name": name, "arguments": {key: text(), "z": chance.randrange(999)}}
        messages[-1:-1] = [
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": "abc123xyz", "function": called}],
            },
            {"role": "tool", "tool_call_id": "abc123xyz", "content": text()},
        ]
        function = {"name": name, "description": text(), "parameters": schema}
        return {"messages": messages, "tools": [{"type": "function", "function": function}]}

    return [row(n % 4) for n in range(count)]


@pytest.fixture
def engines(monkeypatch):
    for module in ("counting.encoder", "operations.chat.many"):
        monkeypatch.setattr(f"tokcore.{module}.break_even", lambda _: 1)


def assert_as_traced(name, rows, template=None, max_length=40):
    """Each row comes twice, so that it meets its shape. Return how many were traced even so."""
    traced, add = [], Measurer._add_single
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Measurer, "_add_single", lambda *a: traced.append(1) or add(*a))
        settings = {"template": template, "context_window": max_length}
        quick, count = tokcore.count_chats(load(name), rows * 2, **settings), len(traced)
        patch.setattr(Measurer, "_candidate", lambda *_: None)
        slow = tokcore.count_chats(load(name), rows * 2, **settings)
    assert quick.examples.tolist() == slow.examples.tolist()
    assert (quick.findings, quick.kept.tolist()) == (slow.findings, slow.kept.tolist())
    assert set(quick.remarks) == set(slow.remarks)
    return count


@pytest.mark.parametrize("name", TEMPLATES)
def test_templates(name):
    derived = (
        without_blocks(TEMPLATES[name]) if name in ("inline", "reasoning") else TEMPLATES[name]
    )
    traced = assert_as_traced(SMOLLM, generated(16), derived, 70)
    assert traced <= 16 or name == "measured"  # which writes each text's length


@pytest.mark.parametrize("name", EMBEDDED)
def test_makers(name):
    rows = [
        *generated(12, name != "mixtral-8x7b"),
        turns("<|eot_id|>[INST]</s><|eot|>", "x" * 26_000),
    ]
    assert assert_as_traced(name, rows) <= 14


@settings(max_examples=25)
@given(
    st.lists(conversations(), min_size=1, max_size=3),
    st.sampled_from(
        [
            (SMOLLM, None),
            (SMOLLM, TEMPLATES["folded"]),
            ("llama-3", None),
            ("mixtral-8x7b", None),
            ("mixtral-8x7b", CHATML),
            (T5, CHATML),
        ]
    ),
)
def test_awkward_text(rows, chosen):
    plain = [{"prompt": row[0]["content"], "completion": row[-1]["content"]} for row in rows]
    assert_as_traced(chosen[0], [*rows, *plain], chosen[1])


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_ids_equal_transformers_on_the_real_families(name, engines, monkeypatch):
    rows, found, together, add = generated(400, name in ("qwen3", "gptoss")), {}, [], Figures.add

    def watched(self, numbers, regions, *rest):
        each = (regions.row.ids[a:b].tolist() for a, b in pairwise(regions.row.bounds))
        found.update(zip(numbers.tolist(), each, strict=True))
        together.append(len(numbers))
        add(self, numbers, regions, *rest)

    monkeypatch.setattr(Figures, "add", watched)
    monkeypatch.setattr(Encoder, "_agrees", lambda *_: True)  # so that a wrong engine would show
    result = tokcore.audit(load(name), rows * 2)
    render = auto_family(name).apply_chat_template
    expected = [render(row["messages"], row.get("tools"))["input_ids"] for row in rows]
    assert result.to_dataframe()["tokens"].tolist() == list(map(len, expected)) * 2
    assert [found[n] for n in range(800)] == expected * 2 and max(together) > 300
    assert_as_traced(name, rows[:24], max_length=100)


def test_an_engine_that_is_wrong_is_not_used(engines, monkeypatch):
    expected = tokcore.chat(load(SMOLLM), SUM).count
    encode = BpeEngine.encode
    monkeypatch.setattr(
        BpeEngine, "encode", lambda *a: ((x := encode(*a)[0])._replace(values=x.values + 1), None)
    )
    result = tokcore.audit(load(SMOLLM), [SUM] * 5)
    assert result.tokens == 5 * expected and "the reference counted" in result.notes[-1]


def test_a_row_that_runs_into_a_limit_is_named(monkeypatch):
    monkeypatch.setenv("TOKCORE_LIMIT_TEMPLATE_OUTPUT_MB", "1")
    template = "{{ 'x' * 2000000 if messages[0].content == 'Go' }}" + CHATML
    with pytest.raises(tokcore.LimitError, match="conversation 4: The template's output"):
        tokcore.audit(load(SMOLLM), [SUM, SUM, SUM, turns("Go", "On")], template=template)


@pytest.mark.slow
def test_a_cluster_gives_the_same_result(monkeypatch):
    pytest.importorskip("ray", reason="needs the extra `ray`")
    monkeypatch.setattr("tokcore.operations.chat.many._LOT", 20)
    here, there = (
        tokcore.audit(load(SMOLLM), generated(100), max_length=60, ray=ray)
        for ray in (None, "local")
    )
    assert there.rows() == here.rows() and there.to_dict() == here.to_dict()
