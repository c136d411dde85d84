"""Every shortcut against the library, on tokenizers that nobody has tuned it for.

`TOKCORE_TEST_SEEDS=20000 pytest tests/counting/test_shortcuts.py` runs it for longer.
"""

import os

import numpy as np
import pytest

import tokcore
from tests.counting.pipelines import Maker
from tests.counting.support import batch, flat, unflat
from tests.support import edited
from tests.support.tokenizers import load
from tokcore.backends import cuts
from tokcore.counting.cut import Cutter
from tokcore.counting.encoder import Encoder
from tokcore.counting.reference import Reference

SEEDS = int(os.environ.get("TOKCORE_TEST_SEEDS", 120))


def try_shortcuts(tokenizer, texts, parse_special):
    """Return the engine's name, and whether any text was cut."""
    expected = tokenizer.encode_many(texts, parse_special)  # the library's, of each text whole
    encoder = Encoder(Reference(tokenizer, parse_special), fast=True)
    whole = encoder.encode(flat(texts), np.zeros(len(texts), bool))
    (part,) = filter(None, Cutter([tokenizer]).parts([batch(texts)]))
    starts = np.append(np.flatnonzero(~part.resumed), len(part.resumed))
    shortcuts = {
        "the engine": unflat(whole.ids),
        "the engine on pieces": unflat(encoder.encode(part.texts, part.resumed).ids.merged(starts)),
        "the library on pieces": [tokenizer.encode(t, parse_special=parse_special) for t in texts],
    }
    for name, found in shortcuts.items():
        for text, ids, right in zip(texts, found, expected, strict=True):
            assert ids == right, f"{name}, parse_special={parse_special}: {text!a}"
    return whole.engine, part.resumed.any()


def test_no_shortcut_changes_an_id(monkeypatch, tmp_path):
    # Cut at every place, and switch the run's own check off, so that nothing hides a difference.
    for constant, size in {"WHOLE": 45, "PIECE": 1, "CHECKED_PIECE": 30, "SEAM": 40}.items():
        monkeypatch.setattr(cuts, constant, size)
    monkeypatch.setattr(Encoder, "_agrees", lambda *_: True)
    engines, were_cut = set(), set()
    for seed in range(SEEDS):
        maker = Maker(seed)
        (tmp_path / f"seed-{seed}").write_bytes(maker.file())
        tokenizer = tokcore.load(tmp_path / f"seed-{seed}")
        texts = list(filter(None, (maker.text(25) for _ in range(40))))
        try:
            engine, was_cut = try_shortcuts(tokenizer, texts, parse_special=maker.maybe(0.7))
        except AssertionError as error:
            raise AssertionError(f"{tokenizer.name}: {error}") from None
        (tmp_path / f"seed-{seed}").unlink()
        engines.add(engine)
        were_cut.add((was_cut, not tokenizer.cuts.known))
    assert engines == {"reference", "gigatoken", "fastokens", "distinct words"}
    assert were_cut >= {(True, False), (True, True)}


@pytest.mark.parametrize("edit", [edited.special_word, edited.no_pattern, edited.added_piece])
def test_edited_tokenizers_count_as_their_library_does(edit, monkeypatch):
    monkeypatch.setattr("tokcore.counting.encoder.break_even", lambda tokenizer: 1)
    native, text = edit()
    tokenizer, expected = edited.loaded(native), native.encode(text, add_special_tokens=False).ids
    assert tokenizer.encode(text) == expected
    for engine in ("auto", "reference"):
        assert tokcore.stats(tokenizer, [text], engine=engine).totals[0]["tokens"] == len(expected)


def test_the_library_gets_a_text_of_up_to_a_megabyte_whole(monkeypatch):
    tokenizer, text, sizes = load("mixtral-8x7b"), "many words " * 90_000, []
    honest = tokenizer._encode

    def spy(given, parse_special):
        sizes.append(len(given))
        return honest(given, parse_special)

    monkeypatch.setattr(tokenizer, "_encode", spy)
    tokenizer.encode(text)
    tokcore.stats(tokenizer, [text], engine="reference")
    assert [size for size in sizes if size > 100] == [len(text)] * 2


def test_an_unfamiliar_pipeline_is_cut_where_the_library_confirms_it(monkeypatch):
    monkeypatch.setattr(cuts, "WHOLE", 5_000)
    monkeypatch.setattr(cuts, "CHECKED_PIECE", 2_000)
    native, text = edited.gpt2_replace()[0], "Send an e-mail now. " * 1_000
    tokenizer = edited.loaded(native)
    (part,) = filter(None, Cutter([tokenizer]).parts([batch([text])]))
    assert part.resumed.sum() > 5
    assert tokcore.stats(tokenizer, [text]).totals[0]["tokens"] == len(native.encode(text))


@pytest.mark.parametrize("texts", ["hello", ["a", None], [b"a"]])
def test_encode_many_takes_only_a_list_of_texts(texts):
    with pytest.raises(tokcore.TokcoreError, match="Pass"):
        load("llama-3").encode_many(texts)
