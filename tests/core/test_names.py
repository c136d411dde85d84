"""Names, the catalogue, and what a stranger may name."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.support import tokenizers as t
from tests.support.hub import tiny_tokenizer
from tokcore.loading import TRUSTED, Access, build, locate
from tokcore.loading.catalogue import default_tokenizers
from tokcore.loading.names import HubName, hub_name
from tokcore.ui.visitor import is_owner

STRANGER = Access(trusted=False)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("gpt2", ("gpt2",)),
        ("a/b@v1.0", ("a/b", "v1.0")),
        ("a/b@refs/pr/3:sub/x.model", ("a/b", "refs/pr/3", "sub/x.model")),
        ("https://huggingface.co/a/b/", ("a/b",)),
        ("huggingface.co/a/b?library=transformers", ("a/b",)),
        ("https://hf.co/gpt2/tree/main", ("gpt2", "main")),
        ("https://huggingface.co/a/b/blob/main/tokenizer.json", ("a/b", "main", "tokenizer.json")),
    ],
)
def test_hub_names(typed, expected):
    assert hub_name(typed) == HubName(*expected)


@pytest.mark.parametrize("typed", ["a/b:../x", "a/b@../x", "a/b:/etc/x", "a/b/c", "a--b", "a/.."])
def test_a_hub_name_cannot_leave_its_repo(typed):
    assert hub_name(typed) is None


def test_model_names_and_urls_load():
    t.load("o200k_base")
    assert tokcore.load("gpt-4o").encode("naïve") == t.reference_ids("o200k_base", "naïve")
    for name in ("gpt2", f"https://huggingface.co/{t.GPT2}", f"{t.GPT2}@main"):
        assert t.load(name).encode("naïve") == t.reference_ids(t.GPT2, "naïve")


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"./\\~:@# a\0é", "auto:", "..", "x" * 300, ".json", "hf.co/"])))
def test_any_name_gives_a_clear_error(parts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOKCORE_HUB", "off")
        for access in (TRUSTED, STRANGER):
            with pytest.raises(tokcore.TokcoreError):
                build(locate("".join(parts), access))


@pytest.fixture
def server_files(tmp_path, monkeypatch):
    for folder in ("data/ours", "private/model"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "tokenizer.json").write_bytes(tiny_tokenizer(folder))
    (tmp_path / "data/link").symlink_to(tmp_path / "private/model")
    (tmp_path / "data/half").mkdir()
    (tmp_path / "data/half/tokenizer.json").symlink_to(tmp_path / "private/model/tokenizer.json")
    monkeypatch.setenv("TOKCORE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("TOKCORE_HUB", "off")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_stranger_reads_only_the_data_folders(server_files):
    for name in ("./ours", "ours", str(server_files / "data/ours/tokenizer.json")):
        assert build(locate(name, STRANGER)).token(1).piece == "data/ours"
    outside = str(server_files / "private/model")
    for name in (
        "private/model",
        "./private/model",
        "../private/model",
        "./link",
        "./half",
        outside,
    ):
        for prefix in ("", "auto:"):
            with pytest.raises(tokcore.LoadError):
                locate(prefix + name, STRANGER)
    assert build(locate("private/model", TRUSTED)).token(1).piece == "private/model"


def test_a_refusal_does_not_tell_whether_a_path_exists(server_files):
    messages = set()
    for name in ("private/model", "private/nothing"):
        with pytest.raises(tokcore.LoadError) as caught:
            locate(str(server_files / name), STRANGER)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_the_operator_extends_the_catalogue(server_files, monkeypatch):
    file = server_files / "own.toml"
    file.write_text('[[tokenizer]]\nname = "team"\nsource = "./private/model"\n')
    monkeypatch.setenv("TOKCORE_CATALOGUE", str(file))
    assert list(tokcore.catalogue().entries)[:2] == ["team", "llama-3"]
    tokenizer = build(locate("team", STRANGER))
    assert tokenizer.token(1).piece == "private/model"
    assert str(server_files) not in repr((tokenizer.info, tokcore.catalogue().rows()))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[[tokenizer]]\nname = 3", "must be a str"),
        ("[[tokenizer]]\nnam = 'x'", "a name"),
        ("x", "line 1|end of"),
    ],
)
def test_a_faulty_catalogue_is_named(content, cause, tmp_path, monkeypatch):
    (tmp_path / "own.toml").write_text(content)
    monkeypatch.setenv("TOKCORE_CATALOGUE", str(tmp_path / "own.toml"))
    with pytest.raises(tokcore.TokcoreError, match=rf"own\.toml.*({cause})"):
        tokcore.catalogue()


def test_every_catalogue_name_is_well_formed_and_the_defaults_are_embedded(monkeypatch):
    monkeypatch.setenv("TOKCORE_HUB", "off")
    assert default_tokenizers() == t.EMBEDDED
    for entry in tokcore.catalogue():
        assert entry.description
        with suppress(tokcore.LoadError):
            assert locate(entry.name, STRANGER).vouched
        assert "/" in entry.name or locate(entry.name, STRANGER).kind in ("embedded", "openai")


LOCAL = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (LOCAL, True),
        ({"Host": "[::1]:8501"}, True),
        ({}, False),
        ({"Host": "localhost.example.com"}, False),
        (LOCAL | {"X-Forwarded-For": "127.0.0.1"}, False),
        (LOCAL | {"forwarded": "for=x"}, False),
        (LOCAL | {"Origin": "https://tools.example.com"}, False),
    ],
)
def test_who_is_the_owner(headers, expected, monkeypatch):
    assert not is_owner(headers)
    monkeypatch.setenv("_TOKCORE_PERSONAL_SERVER", "1")
    assert is_owner(headers) is expected


def test_openais_models_are_listed_under_the_encoding_that_tiktoken_names():
    import tiktoken

    listed = {m: e.name for m, e in tokcore.catalogue().models.items() if e.family == "OpenAI"}
    assert "gpt-4o" in listed
    assert listed == {model: tiktoken.encoding_name_for_model(model) for model in listed}
