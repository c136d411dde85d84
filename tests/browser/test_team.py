"""One server, several visitors, and nginx in front."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect

from benchmarks.harness import free_port, running, settle, wait_for
from tests.support import tokenizers as t
from tests.support.data import ROOT
from tests.support.hub import Repo, mock_hub, tiny_tokenizer

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
MIXTRAL = "mixtral-8x7b"


def type_text(page, text, expected):
    page.get_by_role("textbox", name="Text", exact=True).fill(text)
    expect(page.get_by_test_id("token-count")).to_have_text(str(expected))


def pick(page, name):
    box = page.get_by_role("combobox", name="Tokenizer").first
    box.click()
    box.fill(name)
    box.press("Enter")
    settle(page)


def upload_tokenizer(page, data):
    page.get_by_role("button", name="Your own").click()
    file = {"name": "tokenizer.json", "mimeType": "application/json", "buffer": data}
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Add tokenizer").click()
    settle(page)


def uploaded(page, *words):
    upload_tokenizer(page, tiny_tokenizer(*words))
    expect(page.get_by_role("combobox", name="Tokenizer").first).to_have_value(
        "upload:tokenizer.json "
    )
    page.keyboard.press("Escape")


def download_table(page):
    page.get_by_role("tab", name="Token table").click()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    return download.value


@contextmanager
def nginx(folder, upstream):
    """The shipped configuration, with only its ports and paths moved."""
    address = f"127.0.0.1:{free_port()}"
    config = (ROOT / "deploy/nginx.conf").read_text()
    moves = {
        "listen 8080": f"listen {address}",
        "http://127.0.0.1:8501": upstream,
        "/etc/nginx": str(folder),
        "/var/log/nginx": str(folder),
    }
    for old, new in moves.items():
        assert old in config
        config = config.replace(old, new)
    digest = base64.b64encode(hashlib.sha1(b"secret").digest()).decode()
    (folder / "tokcore.htpasswd").write_text(f"team:{{SHA}}{digest}\n")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch}\n{config} }}")
    process = subprocess.Popen([NGINX, "-c", folder / "nginx.conf", "-e", folder / "errors"])
    try:
        assert wait_for(f"http://{address}", process), (folder / "errors").read_text()
        yield f"http://{address}/tokcore"
    finally:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_behind_nginx(browser, visit, tmp_path):
    if NGINX is None:
        pytest.skip("needs nginx")
    secret = tmp_path / "secret.json"
    secret.write_bytes(tiny_tokenizer())
    # Without --shared, which is the operator's likeliest slip.
    env = {"STREAMLIT_SERVER_BASE_URL_PATH": "tokcore", "TOKCORE_DEFAULT_TOKENIZERS": MIXTRAL}
    with running(env=env) as server, nginx(tmp_path, server.url) as url:
        with browser.new_context(http_credentials={"username": "team", "password": "wrong"}) as out:
            assert out.new_page().goto(f"{url}/").status == 401
        for path in ("", "_stcore/stream", "_stcore/health"):
            assert requests.get(f"{url}/{path}", timeout=30).status_code == 401

        login = {"http_credentials": {"username": "team", "password": "secret"}}
        page = visit(f"{url}/compare?tokenizer={secret}&tokenizer={MIXTRAL}", **login)
        expect(page.get_by_text("This server reads only the folders")).to_be_visible()
        expect(page.locator("svg text", has_text=MIXTRAL)).to_be_visible()
        direct = visit(f"{server.url}/tokcore/?tokenizer={secret}")
        type_text(direct, "hello world", 2)  # the owner may

        page = visit(url, **login)
        page.get_by_role("textbox", name="Text", exact=True).clear()
        page.keyboard.type("typed live 猫")
        expected = len(t.reference_ids(MIXTRAL, "typed live 猫"))
        expect(page.get_by_test_id("token-count")).to_have_text(str(expected))
        uploaded(page, "typed", "live")
        expect(page.get_by_test_id("token-count")).to_have_text("3")
        assert "2, live,live" in download_table(page).path().read_text("utf-8")
        assert "secret.json" not in (tmp_path / "tokcore.log").read_text()


@pytest.fixture(scope="module")
def team(browser, tmp_path_factory):
    """A shared server whose own login reads a private repo, which is in its cache."""
    folder = tmp_path_factory.mktemp("team")
    (folder / "secret").mkdir()
    (folder / "secret/vocab.txt").write_text("[UNK]\nswordfish\n")
    (folder / "secret/tokenizer.json").write_bytes(tiny_tokenizer("swordfish"))
    config = {"tokenizer_class": "BertTokenizer", "vocab_file": str(folder / "secret/vocab.txt")}
    repos = {
        "a/private": Repo({"tokenizer.json": tiny_tokenizer("private")}, token="the-token"),
        "a/sly": Repo(
            {"vocab.txt": b"[UNK]\nfair\n", "tokenizer_config.json": json.dumps(config).encode()}
        ),
    }
    with mock_hub(repos) as hub:
        env = hub.env(folder) | {
            "HF_TOKEN": "the-token",
            "TOKCORE_DEFAULT_TOKENIZERS": MIXTRAL,
            "TOKCORE_LIMIT_UPLOAD_MB": "2",
            "STREAMLIT_SERVER_ADDRESS": "",
            "STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "1",
        }
        with running("--shared", env=env, cwd=folder) as server:
            yield server, folder
            assert "confidential" not in server.log.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's table of sockets")
def test_a_shared_server_listens_on_loopback_alone(team):
    port = f":{urlsplit(team[0].url).port:04X}"
    lines = "".join(table.read_text() for table in Path("/proc/net").glob("tcp*")).splitlines()
    listening = [row[1] for row in map(str.split, lines) if row[3] == "0A"]
    assert [address for address in listening if address.endswith(port)] == [f"0100007F{port}"]


def test_uploads_and_downloads_do_not_cross(team, visit):
    server, _ = team
    first, second = visit(server.url), visit(server.url)
    uploaded(first, "confidential-one")
    third = visit(f"{server.url}/?tokenizer=upload:tokenizer.json")
    expect(third.get_by_text("uploaded in another visit")).to_be_visible()
    uploaded(second, "confidential-two")
    # Two large tables of one length, which differ only where Streamlit takes no sample.
    urls = set()
    for page, word in ((first, "confidential-one"), (second, "confidential-two")):
        type_text(page, "x " * 10_000 + word + " x" * 30_000, 40_001)
        download = download_table(page)
        assert download.path().stat().st_size > 2**20
        assert f"1, {word}," in download.path().read_text("utf-8")
        urls.add(download.url)
    assert len(urls) == 2
    # Streamlit's own download, which only a short table has, would leave formulas live.
    type_text(first, "x x", 2)
    settle(first)
    first.get_by_test_id("stDataFrame").hover()
    expect(first.get_by_role("button", name="Search")).to_be_visible()
    expect(first.get_by_role("button", name="Download as CSV")).to_be_hidden()


def test_a_hub_token_and_its_repo_serve_one_visitor(team, visit):
    server, _ = team
    link = f"{server.url}/?tokenizer=a/private"
    first = visit(link)
    expect(first.get_by_text("a/private was not found")).to_be_visible()
    first.get_by_role("button", name="Your own").click()
    first.get_by_role("textbox", name="Hugging Face token").fill("the-token")
    first.keyboard.press("Enter")
    expect(first.get_by_text("Not loaded")).to_have_count(0)
    first.keyboard.press("Escape")
    type_text(first, "private words", 2)
    expect(visit(link).get_by_text("a/private was not found")).to_be_visible()


def test_no_name_link_or_config_reads_a_server_file(team, visit):
    server, folder = team
    names = [folder / "secret", "secret", "secret/tokenizer.json", "auto:./secret", "a/sly"]
    page = visit(f"{server.url}/compare?" + "&".join(f"tokenizer={name}" for name in names))
    expect(page.get_by_text("Not loaded")).to_have_count(4)
    page.get_by_role("link", name="Tokenize").click()
    settle(page)
    pick(page, "a/sly")
    type_text(page, "swordfish fair", 2)
    assert [
        row.split(",")[2] for row in download_table(page).path().read_text("utf-8").splitlines()[1:]
    ] == ["[UNK]", "fair"]
    page.get_by_role("link", name="Corpus").click()
    expect(page.get_by_role("radio", name="Upload")).to_be_visible()
    expect(page.get_by_role("radio", name="Files on the server")).to_have_count(0)


def test_a_harmful_tokenizer_is_refused_and_the_text_stays(team, visit):
    page = visit(team[0].url)
    type_text(page, "mine", 1)
    grow = {"type": "Replace", "pattern": {"String": "m"}, "content": "m" * 10}
    upload_tokenizer(
        page, tiny_tokenizer(normalizer={"type": "Sequence", "normalizers": [grow] * 12})
    )
    expect(page.get_by_text("times longer")).to_be_visible()
    expect(page.get_by_role("textbox", name="Text", exact=True)).to_have_value("mine")


def held_uploads(server):
    lines = requests.get(f"{server.url}/_stcore/metrics", timeout=30).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if "UploadedFileManager" in line)


@pytest.mark.slow
def test_uploads_are_bounded_and_go_with_their_visitor(team, visit):
    server, _ = team
    page = visit(f"{server.url}/corpus")
    page.get_by_role("radio", name="Upload").click()
    files = [
        {"name": f"{n}.txt", "mimeType": "text/plain", "buffer": b"confidential " * 100_000}
        for n in range(6)
    ]
    page.locator('[data-testid="stMain"] input[type=file]').set_input_files(files)
    expect(page.get_by_text("past the limit of 2 MB")).to_be_visible()
    assert 2e6 < held_uploads(server) < 3.1e6
    page.context.close()
    deadline = time.monotonic() + 90
    while held_uploads(server) and time.monotonic() < deadline:
        time.sleep(1)
    assert not held_uploads(server)


def test_the_operator_can_switch_off_the_hub_and_uploads(visit):
    env = {"TOKCORE_HUB": "off", "TOKCORE_UPLOADS": "off", "TOKCORE_DEFAULT_TOKENIZERS": MIXTRAL}
    with running("--shared", env=env) as server:
        page = visit(f"{server.url}/corpus?tokenizer=a/b")
        expect(page.get_by_text("hub access is switched off")).to_be_visible()
        expect(page.get_by_text(f"{MIXTRAL} ").first).to_be_visible()
        expect(page.get_by_role("button", name="Your own")).to_have_count(0)
        expect(page.get_by_role("radio", name="Upload")).to_have_count(0)


@pytest.mark.slow
def test_the_hub_token_can_come_from_secrets(visit, tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text('HF_TOKEN = "from-secrets"')
    listed, unlisted = "google/gemma-3-4b-it", "a/gated"
    gated = Repo({"tokenizer.json": tiny_tokenizer()}, token="from-secrets", gated=True)
    command = (sys.executable, "-m", "streamlit", "run", str(ROOT / "streamlit_app.py"))
    with (
        mock_hub({listed: gated, unlisted: gated}) as hub,
        running(
            env=hub.env(tmp_path), command=command, port_flag="--server.port", cwd=tmp_path
        ) as server,
    ):
        type_text(visit(f"{server.url}/?tokenizer={listed}"), "hello big world", 3)
        expect(visit(f"{server.url}/?tokenizer={unlisted}").get_by_text("is gated")).to_be_visible()
