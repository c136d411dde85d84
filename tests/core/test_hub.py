"""Loading from a mock hub. The hub library reads its settings on import, so these use processes."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import tokenizers as t
from tests.support.hub import Repo, mock_hub, tiny_tokenizer

LOAD = """
import json, sys
from tokcore import TokcoreError
from tokcore.loading import Access, build, locate

def attempt(name, trusted, token):
    try:
        loaded = build(locate(name, Access(trusted, token)))
        return {"ids": loaded.encode("hello world"), "notes": " ".join(loaded.info.notes)}
    except TokcoreError as error:
        return {"reason": getattr(error, "reason", "limit"), "message": str(error)}

print(json.dumps([attempt(*request) for request in json.loads(sys.argv[1])]))
"""
FILES = {"tokenizer.json": tiny_tokenizer()}
LOADED = {"ids": [1, 2], "notes": ""}


@pytest.fixture
def hub():
    repos = {
        "a/public": Repo(FILES),
        "a/private": Repo(FILES, token="server-login"),
        "a/gated": Repo(FILES, token="server-login", gated=True),
        "a/weights": Repo({"config.json": b'{"model_type": "gpt2"}', "model.safetensors": b""}),
        "a/busy": Repo(FILES, status=429),
    }
    with mock_hub(repos) as running:
        yield running


@pytest.fixture
def load(hub, tmp_path):
    def run(*requests, **env):
        """Each request is a name, or a name, whether the caller is trusted, and their token."""
        full = [(r, True, None) if isinstance(r, str) else (*r, None)[:3] for r in requests]
        done = subprocess.run(
            [sys.executable, "-c", LOAD, json.dumps(full)],
            env=os.environ | hub.env(tmp_path) | env,
            capture_output=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_each_failure_says_why_and_what_to_do(load, hub):
    expected = {
        "a/missing": ("not-found", "spelling"),
        "a/gated": ("gated", "Accept its licence"),
        "a/weights": ("no-tokenizer", "tokenizer.json"),
        "auto:a/weights": ("no-tokenizer", "tokenizer.json"),
        "a/busy": ("offline", "throttling"),
        "a/public@nope": ("not-found", "revision nope"),
        "a/public:x.model": ("not-found", "no file x.model"),
    }
    for result, (reason, words) in zip(load(*expected), expected.values(), strict=True):
        assert result["reason"] == reason
        assert words in result["message"]
    assert sum("a/busy" in path for _, path, _ in hub.requests) == 1  # no retries


def test_a_new_commit_is_picked_up_and_the_cache_serves_offline(load, hub):
    assert load("a/public") == [LOADED]
    hub.repos["a/public"] = Repo({"tokenizer.json": tiny_tokenizer("world", "hello")})
    assert load("a/public")[0]["ids"] == [2, 1]
    hub.silent = True
    cached, missing = load(("a/public", False), "a/gated", TOKCORE_LIMIT_NETWORK_SECONDS="1")
    assert cached["ids"] == [2, 1]
    assert "cached commit" in cached["notes"]
    assert missing["reason"] == "offline"


def test_the_servers_login_and_cache_do_not_serve_strangers(load, hub, tmp_path):
    names, login = ["a/private", "a/gated"], {"HF_TOKEN": "server-login"}
    assert load(*names, **login) == [LOADED] * 2
    hub.requests.clear()
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    strangers = [(name, False) for name in names]
    refused = load(*strangers, NETRC=str(tmp_path / "netrc"), **login)
    assert [result["reason"] for result in refused] == ["not-found", "gated"]
    assert not any(authorization for *_, authorization in hub.requests)
    assert [r["reason"] for r in load(*strangers, HF_HUB_OFFLINE="1", **login)] == ["offline"] * 2
    assert load(*[(name, False, "server-login") for name in names]) == [LOADED] * 2
    (tmp_path / "own.toml").write_text('[[tokenizer]]\nname = "a/private"')
    assert load(strangers[0], TOKCORE_CATALOGUE=str(tmp_path / "own.toml"), **login) == [LOADED]


def test_a_repos_code_is_never_fetched(load, hub):
    config = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", None]}}
    hub.repos["a/code"] = Repo(
        {
            "tokenizer.model": t.MIXTRAL_FILE.read_bytes(),
            "tokenizer_config.json": json.dumps(config).encode(),
            "own.py": b"raise SystemExit",
        }
    )
    plain, auto = load("a/code", "auto:a/code")
    assert plain["ids"] == t.reference_ids("mixtral-8x7b", "hello world")
    assert "added tokens may be missing" in plain["notes"]
    assert "never" in auto["message"]
    assert not any(path.endswith(".py") for _, path, _ in hub.requests)


def test_downloads_are_bounded_in_size_and_on_disk(load, hub, tmp_path):
    for n in range(5):
        hub.repos[f"a/m{n}"] = Repo({"tokenizer.json": tiny_tokenizer() + b" " * (600_000 + n)})
    hub.repos["a/huge"] = Repo({"tokenizer.json": b" " * 1_100_000})
    *fine, huge = load(
        *[(f"a/m{n}", False) for n in (0, 1, 2, 3, 4, 0)],
        ("a/huge", False),
        TOKCORE_LIMIT_TOKENIZER_MB="1",
        TOKCORE_LIMIT_DOWNLOADS_MB="2",
    )
    assert fine == [LOADED] * 6
    assert huge["reason"] == "limit"
    assert not any(method == "GET" and "huge/resolve" in path for method, path, _ in hub.requests)
    assert sum(file.lstat().st_size for file in tmp_path.rglob("*") if file.is_file()) < 2_010_000


def test_fetch_prepares_a_server_whose_hub_is_off(load, hub, tmp_path):
    env = os.environ | hub.env(tmp_path) | {"TOKCORE_HUB": "off"}
    command = [sys.executable, "-m", "tokcore", "fetch", "a/public", "a/missing", "--format=json"]
    done = subprocess.run(command, env=env, capture_output=True)
    assert done.returncode == 2
    assert [row["fetched"] for row in json.loads(done.stdout)] == [True, False]
    hub.requests.clear()
    fetched, other = load(("a/public", False), ("a/gated", False), TOKCORE_HUB="off")
    assert fetched == LOADED
    assert "switched off" in other["message"]
    assert not hub.requests


@pytest.mark.parametrize("silent", [False, True])
def test_an_openai_encoding_with_no_network_names_the_missing_file(silent, load, hub, tmp_path):
    hub.silent = silent  # as the proxy, it keeps the request on this machine
    env = {"https_proxy": hub.url, "no_proxy": "", "TIKTOKEN_CACHE_DIR": str(tmp_path)}
    missing, other = load("cl100k_base", "mixtral-8x7b", TOKCORE_LIMIT_NETWORK_SECONDS="2", **env)
    assert missing["reason"] == "offline"
    assert "cl100k_base.tiktoken" in missing["message"]
    assert other["ids"]
