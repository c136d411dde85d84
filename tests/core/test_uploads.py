"""Files that are uploaded together, and under the names that browsers give them."""

import pytest

from tests.support import tokenizers as t
from tokcore.loading import build, locate_upload, sort_uploads

JSON = b'{"model": {"vocab": {}}}'


def sorted_names(*names):
    """Each file holds its own name, after what makes a JSON file a vocabulary or not."""
    files = [(n, (JSON if "token" in n or "edit" in n else b"{}") + n.encode()) for n in names]
    return {
        label: sorted(data.decode().rpartition("}")[2] for data in found.values())
        for label, found in sort_uploads(files)
    }


def test_a_models_folder_is_one_tokenizer():
    folder = (
        "vocab.json",
        "merges.txt",
        "tokenizer.model",
        "README.md",
        "preprocessor_config.json",
    )
    found = sorted_names(*folder, "tokenizer.json", "config.json")
    assert found == {"tokenizer.json": ["config.json", "tokenizer.json"]}


@pytest.mark.parametrize("mark", [" (1)", "(2)", "-2", " 2", " copy", " - Copy (2)"])
def test_each_copy_gets_the_files_that_are_marked_as_it_is(mark):
    first = ["merges.txt", "vocab.json"]
    second = [name.replace(".", f"{mark}.") for name in first]
    assert sorted_names(*second, "config.json", *first) == {
        "vocab.json": ["config.json", *first],
        second[1]: ["config.json", *second],
    }


def test_other_vocabularies_are_tokenizers_of_their_own():
    assert list(sorted_names("tokenizer.json", "edited.json", "model.gguf", "config.json")) == [
        "tokenizer.json",
        "edited.json",
        "model.gguf",
    ]
    twins = sort_uploads([("tokenizer.json", b"first"), ("tokenizer.json", b"second")])
    assert [files["tokenizer.json"] for _, files in twins] == [b"first", b"second"]


def test_a_renamed_file_loads():
    data = t.hub_file(t.BERT_UNCASED, "vocab.txt").read_bytes()
    ((label, files),) = sort_uploads([("Vocab (1).txt", data)])
    tokenizer = build(locate_upload(label, files, "me"))
    assert tokenizer.encode("Tokenizers!") == t.reference_ids(t.BERT_UNCASED, "Tokenizers!")
