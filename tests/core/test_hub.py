"""Loading from a mock hub. The hub library reads its settings on import, so these use processes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from huggingface_hub import hf_hub_download, try_to_load_from_cache

import tokcore
from tests.support import tokenizers as t
from tests.support.data import shared
from tests.support.gguf import shared_file
from tests.support.hub import Repo, mock_hub, tiny_tokenizer
from tokcore import LoadError
from tokcore.loading import openai_files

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
PAGE = b"<!DOCTYPE html><title>Sign in</title>"
SWAPPED = tiny_tokenizer("world", "hello")  # of the same size, and it loads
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


def test_one_callers_login_does_not_outlast_their_load(load, hub):
    assert load(("a/private", False, "server-login"), ("a/public", False)) == [LOADED] * 2
    assert not any(login for _, path, login in hub.requests if "a/public" in path)


def downloads(hub):
    return sum(method == "GET" and "/resolve/" in path for method, path, _ in hub.requests)


def test_a_damaged_file_in_the_cache_is_never_used_and_is_fetched_again(load, hub, tmp_path):
    damage = {"a/cut": FILES["tokenizer.json"][:40], "a/page": PAGE, "a/swapped": SWAPPED}
    hub.repos |= dict.fromkeys(damage, Repo(FILES))
    assert load(*damage) == [LOADED] * 3
    for name, data in damage.items():
        next(tmp_path.glob(f"hub/*{name[2:]}/snapshots/*/tokenizer.json")).write_bytes(data)
    assert all("damaged" in result["message"] for result in load(*damage, HF_HUB_OFFLINE="1"))
    assert load(*damage, *damage) == [LOADED] * 6
    assert downloads(hub) == 6


def test_the_cache_is_shared_with_the_hub_library(load, hub, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    commit, cache = hub.repos["a/public"].commit, tmp_path / "hub"
    hub.repos["a/page"] = Repo(FILES)
    hub.mishaps = [PAGE.ljust(len(SWAPPED))]
    for repo in ("a/page", "a/public"):
        hf_hub_download(repo, "tokenizer.json", endpoint=hub.url, cache_dir=cache, token=False)
    assert load("a/page", "a/public") == [LOADED] * 2
    assert downloads(hub) == 3
    mended = try_to_load_from_cache("a/page", "tokenizer.json", cache, commit)
    assert Path(mended).read_bytes() == FILES["tokenizer.json"]


def test_a_bad_download_is_tried_again_and_never_cached(load, hub):
    hub.repos["a/page"] = Repo({"vocab.txt": PAGE})
    hub.mishaps = [PAGE, SWAPPED, "cut"]
    damaged, second, page = load("a/public", "a/public", "a/page")
    assert (damaged["reason"], second) == ("offline", LOADED)
    assert "web page" in page["message"]


@pytest.mark.slow
def test_a_stalled_download_fails_at_the_limit_and_a_slow_one_goes_on(load, hub):
    hub.mishaps = ["stall", "slow"]
    stalled, slow = load("a/public", "a/public", TOKCORE_LIMIT_NETWORK_SECONDS="1")
    assert "stopped answering" in stalled["message"]
    assert (slow, downloads(hub)) == (LOADED, 2)


@pytest.fixture
def certificate(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    line = "openssl req -x509 -newkey rsa:2048 -nodes -keyout - -days 1 -subj /CN=tokcore-test"
    made = subprocess.check_output([*line.split(), "-addext", "subjectAltName=IP:127.0.0.1"])
    (path := tmp_path / "company.pem").write_bytes(made)
    return str(path)


def test_a_companys_certificate_is_trusted_through_ssl_cert_file(load, certificate):
    with mock_hub({"a/public": Repo(FILES)}, certificate) as secure:
        for file in ("", f"{certificate}.missing"):
            (failed,) = load("a/public", HF_ENDPOINT=secure.url, SSL_CERT_FILE=file)
            assert "SSL_CERT_FILE" in failed["message"]
        assert load("a/public", HF_ENDPOINT=secure.url, SSL_CERT_FILE=certificate) == [LOADED]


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


def test_an_openai_download_trusts_ssl_cert_file_and_may_not_stall(
    certificate, tmp_path, monkeypatch
):
    repos = {"a/b": Repo({"encodings/cl100k_base.tiktoken": b"the ranks"})}
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TOKCORE_LIMIT_NETWORK_SECONDS", "1")
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    monkeypatch.setattr(openai_files.openai, "load", None)  # tiktoken would ask the real host
    with mock_hub(repos, certificate) as host:
        monkeypatch.setattr(openai_files.openai, "DOWNLOAD_HOST", f"{host.url}/a/b/resolve/main")
        host.mishaps = ["stall"]
        with pytest.raises(LoadError, match="stopped answering"):
            tokcore.load("cl100k_base")
        openai_files.fill_cache("cl100k_base")
    assert [file.read_bytes() for file in (tmp_path / "cache").iterdir()] == [b"the ranks"]


def test_openais_files_are_cached_where_tiktoken_caches_them(monkeypatch):
    shared("data/tiktoken-cache")
    monkeypatch.setattr(openai_files, "_download", asked := Mock(return_value=b""))
    for encoding in t.OPENAI:
        openai_files.fill_cache(encoding)
    asked.assert_not_called()


def gguf_repo(*names):
    """Each file is a real header and 8 MB of weights. Returns the repo, and the header's size."""
    header = shared_file("gpt-2").read_bytes()
    files = dict.fromkeys(names, header + bytes(8_000_000))
    return Repo(files | {"config.json": b"{not read}"}), len(header)


def test_only_a_gguf_files_header_is_fetched_and_it_is_kept(load, hub, tmp_path):
    names = ("mmproj-F16.gguf", "m-BF16.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf")
    hub.repos["a/gguf"], size = gguf_repo(*names)
    hub.mishaps = ["cut"]
    first, again = load("a/gguf", "a/gguf:m-Q4_K_M.gguf")
    assert first["ids"] == again["ids"] == t.reference_ids(t.GPT2, "hello world")
    assert "this is m-Q4_K_M.gguf" in first["notes"] and not again["notes"]
    assert size < hub.range_bytes < size + 600_000
    assert len(hub.requests) < 15
    assert not list(tmp_path.rglob("*.gguf")), "other programs would take it for the model"
    assert load("a/gguf", HF_HUB_OFFLINE="1") == [first]
    next(tmp_path.rglob("*.header")).write_bytes(b"GGUF, but damaged")
    assert load("a/gguf") == [first]


def test_shards_quantisations_and_other_mirrors(load, hub):
    shards = [f"{q}/m-{q}-0000{n}-of-00002.gguf" for q in ("Q2_K", "Q8_0") for n in (2, 1)]
    hub.repos["a/shards"], _ = gguf_repo(*shards)
    hub.repos["a/tagged"], _ = gguf_repo("m.Q4_K_M.gguf", "m.Q8_0.gguf")
    hub.repos["a/closed"] = Repo(hub.repos["a/tagged"].files, token="x", gated=True)
    hub.repos["a/short"] = Repo({"m.gguf": shared_file("gpt-2").read_bytes()[:300_000]})
    hub.knows_ranges = False
    names = ("a/shards", "a/shards:Q8_0", "a/tagged:q8_0", "a/closed", "a/short", "auto:a/tagged")
    *loaded, closed, short, auto = load(*names)
    for found, file in zip(loaded, (shards[1], shards[3], "m.Q8_0.gguf"), strict=True):
        assert found["ids"] == t.reference_ids(t.GPT2, "hello world")
        assert f"this is {file}" in found["notes"]
    assert closed["reason"] == "gated"
    assert "inside its header" in short["message"] and "without auto:" in auto["message"]


def test_templates_in_their_own_folder_are_fetched(load, hub, tmp_path):
    files = FILES | {"additional_chat_templates/tool_use.jinja": b"x", "other/y.jinja": b"y"}
    hub.repos["a/nested"] = Repo(files | {f"inner/{name}": data for name, data in files.items()})
    assert load("a/nested", "a/nested:inner") == [LOADED] * 2
    assert [file.name for file in tmp_path.rglob("*.jinja")] == ["tool_use.jinja"] * 2


def test_gemini_gets_gemmas_vocabulary_and_claude_is_not_looked_up(load, hub):
    closed = ("claude-sonnet-4-5", "Claude", "anthropic/claude-3.5-sonnet", "gemini-1.5-pro")
    *claude, gemini = load("us.anthropic.claude-opus-4-1-20250805-v1:0", *closed)
    assert not hub.requests
    assert all("no public tokenizer" in each["message"] for each in claude)
    assert "names no tokenizer" in gemini["message"]
    hub.repos["google/gemma-3-4b-it"] = Repo(FILES, token="mine", gated=True)
    hub.repos["google/gemma-4-E4B-it"] = Repo({"tokenizer.json": SWAPPED})
    names = (("models/gemini-2.5-pro", True, "mine"), "gemini-3.5-flash", "gemini-2.0-flash")
    third, fourth, refused = load(*names)
    assert (third["ids"], fourth["ids"], refused["reason"]) == ([1, 2], [2, 1], "gated")
    assert "google/gemma-3-4b-it" in third["notes"]
