import random
import re
from itertools import groupby

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.corpus.support import TEXTS, chunks_of, corpus, notes, texts
from tests.support.tokenizers import reference_ids
from tokcore import TokcoreError
from tokcore.reading import Corpus, QuestionError

MIXTRAL = "mixtral-8x7b"
PIECES = ["a", "word ", "é", "ไ", "🦊", " ", "\t", "\n", "\n\n", "\r\n", "\r", "\u2028", "\xa0"]


def obvious_split(text, unit):
    if unit == "file":
        return [(0, text)]
    lines = enumerate(re.split(r"\r\n|\r|\n", text), 1)
    if unit == "line":
        return [(number, line) for number, line in lines if line.strip()]
    runs = [list(run) for filled, run in groupby(lines, lambda x: bool(x[1].strip())) if filled]
    return [(run[0][0], "\n".join(line for _, line in run)) for run in runs]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join),
    st.sampled_from(["file", "line", "paragraph"]),
    st.integers(4, 24),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_documents_are_the_same_wherever_chunks_end(text, unit, size, encoding):
    assume(text.strip())
    with chunks_of(size):
        found = corpus("a.txt", text.encode(encoding), unit=unit, encoding=encoding)
        assert [(d.line, d.text) for d in found.documents()] == obvious_split(text, unit)
        assert found.report.documents == len(obvious_split(text, unit))
        assert all(text for batch in found for text in batch.texts.to_pylist())


@pytest.mark.parametrize("unit", ["file", "line", "paragraph"])
def test_one_long_document_comes_in_small_batches(unit):
    with chunks_of(100):
        batches = list(corpus("a.txt", "word " * 1000, unit=unit))
    assert max(len(batch.texts[0].as_py()) for batch in batches) <= 300
    assert [batch.continues for batch in batches] == [True] * (len(batches) - 1) + [False]


@pytest.mark.parametrize(
    ("encoding", "language"),
    [
        ("utf-8-sig", "Hindi"),
        ("utf-16", "Thai"),
        ("utf-16-le", "English"),
        ("utf-16-le", "Russian"),
        ("utf-16-le", "Hindi"),
        ("utf-16-be", "Thai"),
        ("cp1252", "Spanish"),
        ("cp1252", "Portuguese"),
        ("cp1250", "Polish"),
        ("cp1251", "Russian"),
        ("cp874", "Thai"),
        ("cp932", "Japanese"),
        ("gb18030", "Chinese"),
    ],
)
def test_encodings_are_detected(encoding, language):
    text = "\r\n".join(d.text for d in Corpus().documents() if d.group == language)
    data = text.encode(encoding, "ignore")
    assert texts("a.txt", data) == [data.decode(encoding)]


def test_utf16_without_a_mark_is_counted_as_its_text(cli, tmp_path):
    text = "Привет, как дела сегодня вечером?\n"
    (tmp_path / "ru.txt").write_bytes(text.encode("utf-16-le"))
    (total,) = cli("stats", "-t", MIXTRAL, tmp_path / "ru.txt", "--format", "json").json["totals"]
    assert total["tokens"] == len(reference_ids(MIXTRAL, text)) == 15


@pytest.mark.parametrize("text", ["café", "It’s fine", "Price: 5 €", "Grüße"])
def test_excels_encoding_is_read_from_a_single_character(text):
    assert texts("a.csv", f"id,text\r\n1,{text}\r\n".encode("cp1252")) == [text]


@pytest.mark.parametrize(("text", "encoding"), [("id 7: Łódź", "cp1250"), ("a\0b", "utf-8")])
def test_an_unsure_encoding_is_asked_for(text, encoding):
    with pytest.raises(QuestionError, match=r"Which encoding is a.txt in.*\(encoding=\)"):
        texts("a.txt", text.encode(encoding))
    assert texts("a.txt", text.encode(encoding), encoding=encoding) == [text]


@pytest.mark.parametrize("word", ["สวัสดีตอนเช้า", "Привет"])
def test_utf16_that_is_valid_utf8_too_is_not_read_as_that(word):
    with pytest.raises(QuestionError, match="Which encoding"):
        texts("a.txt", word.encode("utf-16-le"))


def test_damaged_utf8_is_never_counted_as_another_encoding():
    chance, by_language = random.Random(0), {}
    for document in Corpus().documents():
        by_language.setdefault(document.group, []).append(document.text)
    for lines in by_language.values():
        data = "\n".join([*lines[:8], "“Quoted”"]).encode()
        at = chance.randrange(len(data))
        with pytest.raises(TokcoreError, match="is not valid UTF-8"):
            texts("a.txt", data[:at] + chance.choice([b"\xe9", b"\x92\xff" * 9]) + data[at:])


def test_the_encoding_is_reported_and_can_be_set():
    assert "Windows-1252" in notes(corpus("a.txt", " ".join(TEXTS).encode("cp1252")))
    assert texts("a.txt", b"caf\xe9", encoding="cp1251") == ["cafй"]
    with pytest.raises(TokcoreError, match="not a text encoding"):
        corpus("a.txt", "x", encoding="hex")


@pytest.mark.parametrize(
    "text", ["a NUL\0 in a longer line of text", "é", "\ufffd", "+AGE- ~{<:~}", "\x1b[1mbold\x1b(B"]
)
def test_valid_utf8_is_never_read_as_something_else(text):
    assert texts("a.txt", text) == [text]


def test_a_late_bad_byte_is_an_error_with_its_place():
    with chunks_of(64), pytest.raises(TokcoreError, match=r"line 101 .*UTF-8 \(at byte 503\)"):
        texts("a.txt", b"fine\n" * 100 + b"caf\xe9 au lait\n")


def test_one_damaged_byte_does_not_garble_a_utf8_file():
    with pytest.raises(TokcoreError, match=r"line 2 is not valid UTF-8"):
        texts("a.txt", "très bon à Noël\n".encode() + b"\xff")


def test_blank_lines_are_reported():
    assert "2 lines: blank (a.txt, line 2" in notes(corpus("a.txt", "a\n\n \nb\n", unit="line"))
