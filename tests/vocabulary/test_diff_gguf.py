"""Was this GGUF file converted rightly?"""

from functools import cache

import pytest

import tokcore
from tests.support import tokenizers as t
from tests.support.data import real_family
from tests.support.gguf import PRE_OF_FAMILY, converted, load_shared, ollama_store, write_gguf


@cache
def smollm():
    for file in ("tokenizer_config.json", "config.json"):
        t.hub_file(t.SMOLLM, file)
    return converted(t.hub_file(t.SMOLLM, "tokenizer.json").parent, "smollm", rows=49_200)


@pytest.fixture
def convert(tmp_path):
    def write(others=(), **changes):
        settings, own = smollm()
        return write_gguf(tmp_path / "model.gguf", settings | changes, **(own | dict(others)))

    return write


def test_llama_cpps_own_gpt2_is_the_same():
    result = tokcore.diff(load_shared("gpt-2"), t.load(t.GPT2))
    assert result.same and result.conversion == ([], [])


@pytest.mark.slow
def test_a_right_conversion_has_no_fault(convert):
    result = tokcore.diff(t.load(t.SMOLLM), convert())
    assert not result.faults and not result.examples
    assert [d.what for d in result.differences if d.area == "vocabulary"] == [
        "Fillers for spare embedding rows"
    ]


def test_every_fault_is_told_in_words(convert, cli):
    types = list(smollm()[0]["token_type"])
    types[1:4] = 1, 1, 4  # <|im_start|>, <|im_end|> and <repo_name>
    changes = {"token_type": types, "eos_token_id": 0, "bos_token_id": 0, "add_bos_token": True}
    file = convert({"tokenizer.chat_template": "{{ messages }}"}, pre=None, **changes)
    outcome = cli("diff", file, t.SMOLLM)
    assert outcome.status == 1
    for words in (
        "The conversion has 8 faults.",
        "tokenizer.ggml.pre is missing, so llama.cpp falls back on a default. Set it to starcoder",
        "Control tokens are typed as ordinary: <|im_start|> (1). In a prompt, llama.cpp splits",
        "Control tokens are typed as ordinary: <|im_end|> (2). llama.cpp corrects",
        "Control tokens are typed as user-defined: <repo_name> (3).",
        "BOS is <|endoftext|> (0), but the original's is <|im_start|> (1).",
        "EOS is <|endoftext|> (0), but the original's is <|im_end|> (2).",
        "llama.cpp adds <|endoftext|> (0) before a text, but the original adds nothing.",
        "The file has another chat template than the original.",
    ):
        assert words in outcome.out


@pytest.mark.slow
def test_missing_merges_and_tokens_are_faults(convert):
    settings, _ = smollm()
    original = t.load(t.SMOLLM)
    assert tokcore.diff(convert(merges=settings["merges"][:-900]), original).faults == [
        "The file's merges or scores are not the original's."
    ]
    renamed = ["<other>", *settings["tokens"][1:]]
    lacking, extra = tokcore.diff(convert(tokens=renamed), original).faults[:2]
    assert "<|endoftext|> (0)" in lacking and "<other> (0)" in extra


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "wrong", "unavoidable"),
    [
        ("llama3_1", "dbrx", None),
        ("qwen3", "gpt-2", "normalises text (NFC)"),
        ("deepseek_v3", "llama-bpe", "its own pattern for deepseek-v3"),
        ("gptoss", "qwen35", "its own pattern for gpt-4o"),
    ],
)
def test_a_wrong_pre_is_told_from_llama_cpps_own_ways(family, wrong, unavoidable, tmp_path):
    original, right = tokcore.load(real_family(family)), PRE_OF_FAMILY[family]
    settings, others = converted(real_family(family), right)
    result = tokcore.diff(write_gguf(tmp_path / "a.gguf", settings, **others), original)
    assert not result.faults
    assert unavoidable in result.conversion.unavoidable[0] if unavoidable else result.same
    file = write_gguf(tmp_path / "b.gguf", settings | {"pre": wrong}, **others)
    assert tokcore.diff(file, original).faults[0] == (
        f"tokenizer.ggml.pre is {wrong}, which is wrong for this model. Set it to {right}, which "
        "fits the original."
    )


@pytest.mark.parametrize("add_space_prefix", [True, False])
def test_a_sentencepiece_conversion(add_space_prefix, tmp_path):
    pieces = t.load("mixtral-8x7b").proto().pieces
    settings = {
        "model": "llama",
        "tokens": [piece.piece for piece in pieces],
        "scores": [piece.score for piece in pieces],
        "token_type": [piece.type for piece in pieces],
        "add_space_prefix": add_space_prefix,
    }
    result = tokcore.diff(write_gguf(tmp_path / "x.gguf", settings), t.load("mixtral-8x7b"))
    assert result.same if add_space_prefix else "add_space_prefix" in result.faults[0]


@pytest.mark.slow
def test_it_says_that_ollamas_template_was_not_compared(tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", ollama_store(tmp_path))
    result = tokcore.diff("ollama:phi3", t.load("mixtral-8x7b"))
    assert "Go template" in result.conversion.unavoidable[-1]
