import subprocess
import sys
import time

import numpy as np
import pytest

import tokcore
from tests.support.model import EOS, generate, model_tokenizer, needs_torch
from tests.support.tokenizers import GPT2, load
from tokcore.operations.capture import load_capture, read_capture


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKCORE_CAPTURE", str(tmp_path / "captures/last.json"))
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return tmp_path / "captures/last.json"


@pytest.fixture
def tokenizer():
    return model_tokenizer()


BATCH = ["The capital of France is", "Hi"]
REPEATING = ["one two one three one two one"]
WAYS = {
    "greedy": (["Hello, my name is"], {}),
    "padded batch": (BATCH, {}),
    "samples": (BATCH, {"do_sample": True, "num_return_sequences": 2}),
    "drafts": (REPEATING, {"prompt_lookup_num_tokens": 3}),
}


@needs_torch
@pytest.mark.parametrize("way", WAYS)
def test_a_streamer_records_the_output_and_changes_nothing(tokenizer, way):
    prompts, options = WAYS[way]
    loupe = tokcore.Loupe(tokenizer)
    output = generate(prompts, streamer=loupe, **options).tolist()
    assert output == generate(prompts, **options).tolist()
    capture = load_capture()
    assert capture == loupe.capture
    assert (capture.ids, capture.complete, capture.notes) == (output, True, [])
    assert capture.sequences[-1].of("prompt") == tokenizer.encode(prompts[-1])


@needs_torch
@pytest.mark.parametrize("way", ["greedy", "samples"])
def test_a_logits_processor_says_that_it_lacks_the_last_token(tokenizer, way):
    prompts, options = WAYS[way]
    loupe = tokcore.Loupe(tokenizer)
    output = generate(prompts, logits_processor=[loupe], **options)
    assert output.tolist() == generate(prompts, **options).tolist()
    capture = load_capture()
    assert (capture.ids, capture.complete) == (output[:, :-1].tolist(), False)
    assert "last token is missing" in capture.notes[0]
    assert loupe.finish(output).ids == load_capture().ids == output.tolist()
    assert load_capture().notes == []


@needs_torch
@pytest.mark.parametrize(("prompts", "options"), [(BATCH, {"num_beams": 2}), WAYS["drafts"]])
def test_candidates_are_never_recorded_as_output(tokenizer, prompts, options):
    loupe = tokcore.Loupe(tokenizer)
    output = generate(prompts, logits_processor=[loupe], return_dict_in_generate=True, **options)
    assert load_capture().count("generated") == 0
    assert "Only the prompt" in load_capture().notes[0]
    capture = loupe.finish(output)
    assert capture.ids == output.sequences.tolist()
    assert [s.of("prompt") for s in capture.sequences] == tokenizer(prompts).input_ids


@needs_torch
def test_one_loupe_serves_both_hooks_and_outlives_a_failed_call(tokenizer):
    def fail(input_ids, scores):
        raise MemoryError

    loupe = tokcore.Loupe(tokenizer)
    with pytest.raises(MemoryError):
        generate(["First"], streamer=loupe, logits_processor=[fail])
    assert not load_capture().complete
    output = generate(["Second try"], streamer=loupe, logits_processor=[loupe])
    assert load_capture().ids == output.tolist()
    assert tokenizer.backend_tokenizer.padding["direction"] == "left"


def stream(loupe, prompts, *steps):
    for value in (prompts, *steps):
        loupe.put(np.array(value, dtype=int))
    loupe.end()
    return loupe.capture


@pytest.mark.parametrize(
    ("prompts", "steps", "padding"),
    [
        ([[EOS, EOS, 5], [6, 7, 8]], [[9, EOS], [EOS, EOS], [EOS, EOS]], [(2, 0, 1), (0, 0, 2)]),
        ([[EOS, EOS, 5], [EOS, 7, 8]], [[9, 9]], [(1, 0, 0), (0, 0, 0)]),
        ([[5, EOS], [6, 7]], [[9, 9]], [(0, 1, 0), (0, 0, 0)]),
        ([[EOS, 5, EOS]], [[EOS], [EOS]], [(0, 0, 0)]),
    ],
)
def test_padding_is_told_from_a_real_bos_or_eos(prompts, steps, padding):
    capture = stream(tokcore.Loupe(load(GPT2)), prompts, *steps)
    assert [sequence.padding for sequence in capture.sequences] == padding
    assert bool(capture.notes) == (prompts[0] == [5, EOS])


def test_it_prints_each_token_with_its_id_as_it_comes(capsys, monkeypatch):
    loupe = tokcore.Loupe(load(GPT2))
    loupe.put(np.array([[15496, 198]]))
    assert "prompt (2 tokens): [Hello]15496 [\\n]198" in capsys.readouterr().err
    loupe.put(np.array(load(GPT2).encode("\x1b")))
    assert capsys.readouterr() == ("", "\ngenerated: [\\x1b]215 ")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    loupe.put(np.array([995]))
    assert "m world\x1b[0m" in capsys.readouterr().err


def test_printing_and_saving_can_be_switched_off(capsys, saved):
    capture = stream(tokcore.Loupe(load(GPT2), show=False, save=False), [[5]], [60_000])
    assert capsys.readouterr() == ("", "") and not saved.exists()
    assert list(capture.to_dataframe()["kind"]) == ["normal", "no token"]


def test_a_failed_save_is_said_once_and_stops_nothing(tmp_path, capsys):
    (tmp_path / "folder").mkdir()
    loupe = tokcore.Loupe(load(GPT2), show=False, path=tmp_path / "folder")
    assert stream(loupe, [[5]], [6]).ids == [[5, 6]]
    assert capsys.readouterr().err.count("cannot be saved") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_a_logits_processor_tells_a_new_prompt_and_swapped_rows():
    loupe, scores = tokcore.Loupe(load(GPT2)), object()
    for rows in ([[1, 2]], [[1, 2, 3]], [[1, 2, 3, 4, 5]], [[1, 2, 3, 4, 5, 6]]):
        assert loupe(np.array(rows), scores) is scores
    assert loupe.capture.sequences[0].generated == [6]
    with pytest.raises(tokcore.TokcoreError, match="do not continue"):
        loupe.finish([[1, 2, 3, 4, 5, 9, 9]])
    for rows in ([[1], [1]], [[1, 2], [1, 3]], [[1, 3, 4], [1, 2, 5]]):
        loupe(np.array(rows), scores)
    assert load_capture().ids == [[1], [1]]


@pytest.fixture
def patient(monkeypatch):
    """No waiting save falls due during the test."""
    monkeypatch.setattr("tokcore.operations.capture.file._PATIENCE", 10**7)


def test_steps_do_not_each_save(patient, saved):
    loupe, ids = tokcore.Loupe(load(GPT2), show=False), list(range(500))
    for end in range(2, 501):
        loupe(np.array([ids[:end]]), None)
    assert read_capture(saved.read_bytes()).ids == [ids[:2]]
    assert load_capture().ids == [ids]


def test_the_last_steps_are_saved_without_another_call(saved):
    loupe = tokcore.Loupe(load(GPT2), show=False)
    for ids in ([1], [1, 2], [1, 2, 3]):
        loupe(np.array([ids]), None)
    until = time.monotonic() + 60
    while read_capture(saved.read_bytes()).ids != [[1, 2, 3]]:
        assert time.monotonic() < until
        time.sleep(0.01)


@needs_torch
def test_the_file_is_whole_as_soon_as_generate_returns(patient, tokenizer, saved):
    output = generate(BATCH, logits_processor=[tokcore.Loupe(tokenizer)])
    assert read_capture(saved.read_bytes()).ids == output[:, :-1].tolist()


@pytest.mark.parametrize("steps", ["loupe(array([[1, 5, 6]]), None)", "loupe.put(array([6]))"])
def test_an_interrupted_program_saves_what_it_had(steps):
    start = "loupe.put(array([[1, 5]]))" if "put" in steps else "loupe(array([[1, 5]]), None)"
    script = (
        "import tokcore; from numpy import array; from tokcore.operations.capture import file;"
        f"file._PATIENCE = 10**7; loupe = tokcore.Loupe('mixtral-8x7b'); {start}; {steps};"
        "raise KeyboardInterrupt"
    )
    subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert load_capture().ids == [[1, 5, 6]]


def test_the_loupe_imports_neither_torch_nor_transformers():
    script = (
        "import sys, numpy, tokcore; tokcore.Loupe('mixtral-8x7b').put(numpy.array([[1, 5]]));"
        "sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
