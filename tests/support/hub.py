"""A mock Hugging Face hub on loopback, and tiny tokenizers for it to serve."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def tiny_tokenizer(*words, **overrides):
    """A tokenizer.json in which each word is a token, numbered from 1."""
    vocab = {word: i for i, word in enumerate(["[UNK]", *(words or ("hello", "world"))])}
    spec = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]"},
    }
    return json.dumps(spec | overrides).encode()


@dataclass
class Repo:
    files: dict
    token: str | None = None  # who may read it
    gated: bool = False  # with a token: listed for all. Otherwise it is private
    status: int | None = None  # what every request gets instead

    @property
    def commit(self):
        return hashlib.sha1(repr(self.files).encode()).hexdigest()


@dataclass
class Hub:
    repos: dict
    url: str = ""
    silent: bool = False  # accept requests and never answer
    requests: list = field(default_factory=list)  # (method, path, authorization)

    def env(self, home):
        """The settings for a process that has only this hub, and an empty cache in `home`."""
        return {"HF_ENDPOINT": self.url, "HF_HOME": str(home), "HF_TOKEN": "", "HF_HUB_OFFLINE": ""}


@contextmanager
def mock_hub(repos):
    hub, closing = Hub(repos), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def answer(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def do_GET(self):
            path, login = unquote(urlsplit(self.path).path), self.headers.get("Authorization")
            hub.requests.append((self.command, path, login))
            if hub.silent:
                return closing.wait()
            listing = re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/revision/(.+))?", path)
            match = listing or re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path)
            repo = match and hub.repos.get(match[1])
            allowed = repo and (repo.token is None or login == f"Bearer {repo.token}")
            if not repo or not (allowed or repo.gated):
                return self.answer(401, X_Error_Code="RepoNotFound")
            if repo.status:
                return self.answer(repo.status)
            if match[2] not in (None, "main", repo.commit):
                return self.answer(404, X_Error_Code="RevisionNotFound")
            if listing:
                body = {
                    "sha": repo.commit,
                    "private": bool(repo.token) and not repo.gated,
                    "gated": repo.gated and "manual",
                    "siblings": [{"rfilename": name} for name in repo.files],
                }
                return self.answer(200, json.dumps(body).encode())
            if not allowed:
                return self.answer(403, X_Error_Code="GatedRepo")
            data = repo.files[match[3]]
            etag = f'"{hashlib.sha1(data).hexdigest()}"'
            return self.answer(200, data, ETag=etag, X_Repo_Commit=repo.commit)

        do_HEAD = do_CONNECT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            closing.set()
            server.shutdown()
