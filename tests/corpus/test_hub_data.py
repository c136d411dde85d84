"""Data sets on a mock hub."""

import gzip
import io
import json
import random

import pandas as pd
import pytest
from huggingface_hub import constants

import tokcore
from tests.corpus.support import RECORDS, TEXTS, as_csv
from tests.support.hub import Repo, mock_hub
from tests.support.tokenizers import load, reference_ids
from tokcore import LimitError, LoadError, TokcoreError
from tokcore.loading import Access
from tokcore.reading import Corpus, Options, Paths

MIXTRAL, AT = "mixtral-8x7b", "hf://datasets/a"
FILES = {
    ".gitattributes": b"*.parquet filter=lfs",
    "README.md": b"# A data set",
    "data/test.jsonl.gz": gzip.compress("\n".join(map(json.dumps, RECORDS[:2])).encode()),
    "data/train.parquet": pd.DataFrame(RECORDS[2:]).to_parquet(),
    "extra/all of it.csv": as_csv().encode(),
}


@pytest.fixture
def hub(monkeypatch):
    repos = {
        "datasets/a/public": Repo(FILES),
        "datasets/a/private": Repo(FILES, token="server-login"),
        "datasets/a/gated": Repo(FILES, token="server-login", gated=True),
    }
    with mock_hub(repos) as running:
        template = running.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", running.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", "server-login")
        yield running


def texts(typed, trusted=True, token=None, **options):
    return list(Corpus(Paths((typed,), Access(trusted, token)), Options(**options)).texts())


def test_a_data_set_a_folder_a_file_and_a_glob(hub, cli):
    assert texts(f"{AT}/public") == TEXTS * 2
    assert texts(f"{AT}/public@main/data/") == TEXTS
    assert texts(f"{AT}/public/**/tr*.parquet") == TEXTS[2:]
    assert texts(f"{AT}/public/README.md") == ["# A data set"]
    printed = cli("stats", "-t", MIXTRAL, f"{AT}/public", "--exclude", "extra", "--format", "json")
    assert printed.json["totals"][0]["tokens"] == sum(len(reference_ids(MIXTRAL, t)) for t in TEXTS)
    assert printed.json == tokcore.stats(load(MIXTRAL), f"{AT}/public", exclude="extra").to_dict()
    assert not any(login for *_, login in hub.requests)


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_the_first_rows_take_only_the_start_of_the_first_file(hub, extension):
    chance = random.Random(0)
    frame = pd.DataFrame({"text": [chance.randbytes(500).hex() for _ in range(20_000)]})
    if extension == "jsonl":
        data = frame.to_json(orient="records", lines=True).encode()
    else:
        frame.to_parquet(file := io.BytesIO(), row_group_size=5_000, compression=None)
        data = file.getvalue()
    hub.repos["datasets/a/large"] = Repo({f"{n}.{extension}": data for n in (1, 2)})
    assert texts(f"{AT}/large", max_rows=10) == frame.text[:10].tolist()
    assert hub.range_bytes < len(data) / 2
    assert not any(path.endswith(f"/2.{extension}") for _, path, _ in hub.requests)
    assert texts(f"{AT}/large/2.{extension}") == frame.text.tolist()


@pytest.mark.parametrize("name", ["private", "gated"])
def test_a_stranger_never_has_the_servers_login(hub, name):
    with pytest.raises(LoadError, match=f"datasets/a/{name} (was not found|is gated)"):
        texts(f"{AT}/{name}/data", trusted=False)
    assert not any(login for *_, login in hub.requests)
    assert texts(f"{AT}/{name}/data") == TEXTS
    assert texts(f"{AT}/{name}/data", trusted=False, token="server-login") == TEXTS
    hub.requests.clear()
    assert texts(f"{AT}/public/data", trusted=False) == TEXTS
    assert not any(login for *_, login in hub.requests)


def test_the_operators_switch_and_limits_hold(hub, monkeypatch):
    hub.repos["datasets/a/large"] = Repo({"a.txt": b"a " * 600_000})
    monkeypatch.setenv("TOKCORE_LIMIT_UPLOAD_MB", "1")
    with pytest.raises(LimitError):
        texts(f"{AT}/large", trusted=False)
    monkeypatch.setenv("TOKCORE_HUB", "off")
    hub.requests.clear()
    with pytest.raises(LoadError, match="switched off"):
        texts(f"{AT}/public")
    assert not hub.requests


@pytest.mark.parametrize("mishaps", [["cut", "cut"], [b"id,te"]])
def test_a_broken_download_is_never_taken_for_the_file(hub, mishaps):
    hub.mishaps = mishaps.copy()
    with pytest.raises(LoadError, match="cut off"):
        texts(f"{AT}/public/extra/all of it.csv", skip_malformed=True)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("hf://a/public", "Write hf://datasets/owner/name"),
        (f"{AT}/../x", "names no data set"),
        (f"{AT}/public/nowhere", "No file of a/public matches"),
        (f"{AT}/public@v9", "revision v9 was not found"),
        (f"{AT}/missing", "was not found on the Hugging Face hub. Check the spelling;"),
    ],
)
def test_a_wrong_name(hub, typed, message):
    with pytest.raises(TokcoreError, match=message):
        texts(typed)
