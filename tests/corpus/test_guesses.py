"""What is plain is read, and where two readings are plausible the user is asked."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus.support import as_csv, as_xlsx, corpus, notes, texts
from tokcore import TokcoreError
from tokcore.reading import QuestionError

SENTENCES = ["First real sentence here.", "Second real sentence here."]
DATA = [{"text": sentence} for sentence in SENTENCES]
LOCALE = {
    "save": "Save your changes",
    "cancel": "Cancel and go back",
    "text": "Text",
    "welcome": "Welcome back to your dashboard, we missed you.",
    "error": "Something went wrong, please try again later.",
}
KINDS = [
    ["greeting", "Hello there my friend"],
    ["reply", "Fine thanks and you"],
    ["comment", "Looks good to me"],
    ["reply", "Great to hear that"],
]
ENGLISH = [english for _, english in KINDS]


def saved(table):
    return {"a.csv": as_csv(table), "a.xlsx": as_xlsx(Data=table)}.items()


@pytest.mark.parametrize(
    "whole",
    [
        {"code": 200, "data": DATA},
        {"message": "OK", "result": {"page": 1, "items": DATA}},
        {"data": [{"phrase": sentence} for sentence in SENTENCES]},
        {"id": {"0": 1, "1": 2}, "phrase": dict(enumerate(SENTENCES))},
    ],
)
def test_an_object_that_wraps_records_is_read_as_them(whole):
    assert texts("api.json", json.dumps(whole)) == SENTENCES


def test_the_key_of_the_records_is_reported():
    assert "from the key 'data'" in notes(corpus("a.json", json.dumps({"code": 200, "data": DATA})))


ARTICLE = {"text": "An article, with comments.", "comments": DATA}


@pytest.mark.parametrize(
    ("whole", "columns", "expected"),
    [
        (LOCALE, tuple(LOCALE), list(LOCALE.values())),
        (ARTICLE, ("text",), [ARTICLE["text"]]),
        (ARTICLE, ("comments.text",), SENTENCES),
        (
            {"train": DATA, "test": DATA[:1]},
            ("train.text", "test.text"),
            [*SENTENCES, SENTENCES[0]],
        ),
    ],
)
def test_an_object_is_never_reduced_to_one_value_unasked(whole, columns, expected):
    data = json.dumps(whole)
    with pytest.raises(QuestionError, match=f"{columns[-1]}.*as_text=True.*text_column="):
        texts("a.json", data)
    assert set(columns) <= set(corpus("a.json", data).first_table().columns)
    assert texts("a.json", data, text_columns=columns) == expected
    assert texts("a.json", data, as_text=True) == [data]


def test_a_package_is_no_table_of_its_authors():
    whole = {"name": "thing", "about": "Does a thing well", "authors": [{"name": "The team"}]}
    assert texts("a.json", json.dumps(whole)) == [json.dumps(whole)]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_column_that_first_appears_late_can_be_chosen(name):
    records = [{"text": "a"}] * 2500 + [{"text": "b", "Meta": {"note": "late"}}]
    data = json.dumps(records) if name == "a.json" else "\n".join(map(json.dumps, records))
    assert texts(name, data, text_columns=("meta.note",)) == ["late"]
    assert list(corpus(name, data, group_by="meta.note").documents())[-1].group == "late"
    with pytest.raises(TokcoreError, match="no column 'never'"):
        texts(name, data, text_columns=("never",))


@pytest.mark.parametrize("options", [{}, {"text_columns": ("2",), "header": True}])
@pytest.mark.parametrize(
    "table",
    [
        [["kind", "english"], *KINDS],
        [["kind", "english", "2024"], *([*row, "x"] for row in KINDS)],
        [["kind", "english"], *KINDS[:2], [], *KINDS[2:]],
        [["Replies"], [], ["kind", "english"], *KINDS],
    ],
)
def test_a_cell_with_a_usual_name_does_not_become_the_header(table, options):
    for name, data in saved(table):
        assert texts(name, data, **options) == ENGLISH
        assert "header=" not in notes(corpus(name, data, **options))
        with pytest.raises(TokcoreError, match="no column 'comment'"):
            texts(name, data, text_columns=("comment",))


@pytest.mark.parametrize(
    ("table", "answer"),
    [
        (KINDS[2:] + KINDS[:2], {"header": False}),
        ([["Customer review"], *([text] for text in ENGLISH)], {"header": True}),
        ([["Source", "web"], [], ["kind", "text"], *KINDS], {"text_columns": ("text",)}),
        ([["Replies"], [], ["english"], *([e] for e in ENGLISH)], {"text_columns": ("english",)}),
    ],
)
def test_a_doubtful_header_is_asked_about(table, answer):
    for name, data in saved(table):
        with pytest.raises(QuestionError, match="header=" if "header" in answer else "Which row"):
            texts(name, data, skip_malformed=True)
        assert sorted(texts(name, data, **answer)) == sorted(ENGLISH)


KIND = st.sampled_from(["comment", "text", "code", "reply", "2024", ""])
SENTENCE = st.sampled_from([*ENGLISH, *SENTENCES])


@settings(max_examples=150)
@given(st.lists(st.tuples(KIND, SENTENCE), min_size=2, max_size=8), st.booleans())
def test_every_row_of_data_is_counted_or_the_user_is_asked(rows, has_header):
    data = as_csv([["kind", "english"], *rows] if has_header else rows)
    try:
        found = texts("a.csv", data, text_columns=("2",))
    except QuestionError:
        found = texts("a.csv", data, text_columns=("2",), header=has_header)
    assert found == [sentence for _, sentence in rows]
