"""Sets as they come: each planted row is found by its line, and no other is."""

import json

import pandas as pd
import pytest

import tokcore
from tests.chat.support import CALL, CASES, CHATML, SUM, TEMPLATES, auto, model_folder, turns
from tests.support.tokenizers import GPT2, SMOLLM, load

LENGTH, LONG = 100, "word " * 150
CLEAN = [(f"What is {n} and {n}?", f"It is {2 * n}.") for n in range(6)]
PLANTED = [
    ((LONG + "?", "Yes."), ["untrained", "too-long"]),
    (("Go on.", LONG + "end"), ["cut-stop-token", "too-long"]),
    (("Hello?", ""), ["empty-answer"]),
    (("Say it.", "It<|im_end|>"), ["control-token-in-message"]),
    (("Think.", "<think>Well</think>\n"), ["empty-answer"]),
    (("Two lines?", "\n\nYes."), ["boundary-merge"]),
    (("What is \x04?", "A control."), ["damaged-text"]),  # a byte that SmolLM2 lacks
]


def tokenized(question, answer):
    prompt = auto().apply_chat_template(turns(question), add_generation_prompt=True)["input_ids"]
    rest = auto().encode(answer + "<|im_end|>")
    return {"input_ids": prompt + rest, "labels": [-100] * len(prompt) + rest}


def sharegpt(question, answer):
    return [{"from": "human", "value": question}, {"from": "gpt", "value": answer}]


# How a question and its answer are written, and which of the planted faults that can hold.
SHAPES = {
    "messages": (lambda q, a: {"id": q, "messages": turns(q, a)}, PLANTED),
    "bare lists": (turns, PLANTED),
    "sharegpt": (lambda q, a: {"conversations": sharegpt(q, a)}, PLANTED),
    "alpaca": (lambda q, a: {"instruction": q, "input": "", "output": a}, PLANTED),
    "completion": (lambda q, a: {"prompt": turns(q), "completion": turns(q, a)[1:]}, PLANTED),
    "text": (lambda q, a: {"prompt": f"{q}\nA:\n", "completion": a}, PLANTED[:3] + PLANTED[4:]),
    "pairs": (
        lambda q, a: {"prompt": turns(q), "chosen": SUM[1:], "rejected": turns(q, a)[1:]},
        PLANTED,
    ),
    "whole pairs": (
        lambda q, a: {"prompt": q, "chosen": turns(q, "Fine."), "rejected": turns(q, a)},
        PLANTED,
    ),
    "tokenized": (tokenized, PLANTED[:2]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_planted_rows_are_found_by_line(shape, tmp_path, cli):
    write, planted = SHAPES[shape]
    lines, expected = [], []
    for pair, codes in planted * 2:  # the second time, its shape is known
        lines += [json.dumps(write(*own)) for own in (*CLEAN, pair)]
        expected += [[]] * len(CLEAN) + [codes]
    clean = [line for line, codes in zip(lines, expected, strict=True) if not codes]
    lines += ['{"messages": [{"role": "user"', '{"note": "no example"}', "7"]
    (path := tmp_path / "train.jsonl").write_text("\n".join(lines))
    rows, keep = tmp_path / "rows.jsonl", tmp_path / "clean.jsonl"
    result = tokcore.audit(load(SMOLLM), path, max_length=LENGTH, rows=rows, keep=keep)
    found = [json.loads(line) for line in rows.read_text().splitlines()]
    assert len(found) == result.examples
    by_line = {row["line"]: row["codes"] for row in found if row["side"] != "chosen"}
    assert by_line == dict(enumerate([*expected, *[["unreadable"]] * 3], 1))
    assert keep.read_text().splitlines() == clean
    assert sum(row["tokens"] or 0 for row in found) == result.tokens
    for finding in result.findings:
        assert finding.rows == sum(finding.code in row["codes"] for row in found)


def test_case_alpaca():
    result = tokcore.audit(load(SMOLLM), CASES / "alpaca.json")
    assert result.to_dataframe()["tokens"].max() == 77 and not result.findings


def test_case_preference():
    frame = tokcore.audit(load(SMOLLM), CASES / "preference.jsonl").to_dataframe()
    assert frame.groupby("side")["tokens"].agg(list).to_dict() == {
        "chosen": [72, 39],
        "rejected": [68, 43],
    }


@pytest.mark.parametrize(
    "row",
    [
        {"system": "Be brief.", "history": [["2+2?", "4"]], "instruction": "3+3?", "output": "6"},
        {"Messages": json.dumps(turns("2+2?", "4", "3+3?", system="Be brief.")), "response": "6"},
        {
            "system": "Be brief.",
            "conversations": [*sharegpt("2+2?", "4"), sharegpt("3+3?", "")[0]],
            **{side: {"from": "gpt", "value": "6"} for side in ("chosen", "rejected")},
        },
        {
            "input": {"messages": turns("2+2?", "4", "3+3?", system="Be brief.")},
            **dict.fromkeys(["preferred_output", "non_preferred_output"], turns("", "6")[1:]),
        },
    ],
)
def test_other_forms_of_one_example(row):
    expected = auto().apply_chat_template(turns("2+2?", "4", "3+3?", "6", system="Be brief."))
    result = tokcore.audit(load(SMOLLM), [row])
    assert set(result.to_dataframe()["tokens"]) == {len(expected["input_ids"])}
    assert not result.findings


def test_text_needs_no_template_and_a_space_before_the_answer_is_found():
    rows = [
        {"prompt": f"Q: {n}? A:{space}", "completion": "Yes"}
        for n in range(3)
        for space in (" ", "\n")
    ]
    result = tokcore.audit(load(GPT2), rows)
    assert result.to_dataframe()["codes"].tolist() == [["boundary-merge"], []] * 3
    with pytest.raises(tokcore.TokcoreError, match="no chat template"):
        tokcore.audit(load(GPT2), [SUM])


def test_a_row_that_lacks_a_part_is_unreadable():
    rows = [{"input": "", "output": "Yes"}, {"instruction": "Hi"}, {"prompt": "Hi", "chosen": "!"}]
    found = tokcore.audit(load(SMOLLM), rows).rows()
    assert [row["codes"] for row in found] == ["unreadable", "unreadable", "", "unreadable"]


def test_rows_of_ids():
    good = tokenized("Hi", "Hello")
    ids, size = good["input_ids"], len(good["input_ids"])
    padded = {"input_ids": [*ids, 2, 2], "attention_mask": [1] * size + [0, 0]}
    rows = {
        "": {**padded, "labels": [*good["labels"], -100, -100]},
        "untrained": {**good, "labels": [-100] * size},
        "no-stop-token": {**good, "labels": [*good["labels"][:-1], -100]},
        "double-bos": {"input_ids": [1, *ids]},
    }
    wrong = [{**good, "labels": [*ids[1:], -100]}, {**good, "labels": [1]}, {"input_ids": [10**6]}]
    found = tokcore.audit(load(SMOLLM), [*rows.values(), *wrong]).rows()
    assert [row["codes"] for row in found] == [*rows, *["unreadable"] * 3]
    assert (found[0]["tokens"], found[0]["trained"]) == (size, 2)


def test_a_fault_of_the_tokenizer_is_said_once(tmp_path):
    tokenizer = tokcore.load(model_folder(tmp_path, {"eos_token_id": 0}))
    template = CHATML.replace("\n{{ m.content", ": {{ m.content").replace(
        "assistant\n", "assistant: "
    )
    result = tokcore.audit(tokenizer, [turns(*pair) for pair in CLEAN], template=template)
    assert [(f.code, f.rows) for f in result.findings] == [
        ("no-stop-token", 0),
        ("boundary-merge", 0),
    ]
    assert result.clean.all() and "but the tokenizer's format has a fault" in result.verdict


@pytest.mark.parametrize("source", ["parquet", "frame", "series", "dataset"])
def test_nulls_that_arrow_fills_in_are_not_counted(source, tmp_path):
    from datasets import Dataset

    calls = [{**CALL, "function": {"name": "f", "arguments": {key: "x"}}} for key in "abc"]
    chats = [[SUM[0], {"role": "assistant", "content": "", "tool_calls": [call]}] for call in calls]
    pd.DataFrame({"messages": chats}).to_parquet(path := tmp_path / "a.parquet")
    frame = pd.read_parquet(path)
    tables = {"frame": frame, "series": frame.messages, "dataset": Dataset.from_pandas(frame)}
    given = tables.get(source, path)
    template = TEMPLATES["tools"]
    expected = auto().apply_chat_template(chats, chat_template=template)["input_ids"]
    result = tokcore.audit(load(SMOLLM), given, template=template)
    assert result.to_dataframe()["tokens"].tolist() == list(map(len, expected))


def test_what_each_length_would_keep():
    chats = [turns("word " * n + "?", "Yes, " * n + "so.") for n in (1, 40, 100, 200)]
    masks = [tokcore.chat(load(SMOLLM), chat).assistant_mask for chat in chats]
    rows = tokcore.audit(load(SMOLLM), chats, max_length=300).by_length()
    assert [row["length"] for row in rows] == [128, 256, 300, 512, 1024]
    for length, whole, trained, untrained in (row.values() for row in rows):
        assert whole == sum(len(mask) <= length for mask in masks) / 4
        kept = sum(sum(mask[:length]) for mask in masks) / sum(map(sum, masks))
        assert trained == pytest.approx(kept, abs=1e-4)
        assert untrained == sum(not any(mask[:length]) for mask in masks)
