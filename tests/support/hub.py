"""A mock Hugging Face hub on loopback, and tiny tokenizers for it to serve."""

import hashlib
import json
import re
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_REPO = r"((?:datasets/)?[^/]+/[^/]+)"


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
        return hashlib.sha1(repr(hash(tuple(self.files.items()))).encode()).hexdigest()


@dataclass
class Hub:
    repos: dict
    url: str = ""
    silent: bool = False  # accept requests and never answer
    # What the next downloads get in place of the file: other bytes, "stall", "cut" or "slow".
    mishaps: list = field(default_factory=list)
    requests: list = field(default_factory=list)  # (method, path, authorization or cookie)
    knows_ranges: bool = True
    range_bytes: int = 0  # how many have been asked for by range

    def env(self, home):
        """The settings for a process that has only this hub, and an empty cache in `home`."""
        return {"HF_ENDPOINT": self.url, "HF_HOME": str(home), "HF_TOKEN": "", "HF_HUB_OFFLINE": ""}


@contextmanager
def mock_hub(repos, certificate=None):
    """With `certificate`, a file that also holds its key, the hub speaks HTTPS."""
    hub, closing = Hub(repos), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def answer(self, status, body=b"", mishap=None, **headers):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name.replace("_", "-"), str(value))
            if login := self.headers.get("Authorization"):
                self.send_header("Set-Cookie", f"login={login.split()[1]}; Path=/")
            self.end_headers()
            if self.command == "HEAD":
                return
            step = len(body) // 4 + 1
            for start in range(0, step if mishap == "cut" else len(body), step):
                if start and mishap in ("slow", "stall"):
                    closing.wait(0.5 if mishap == "slow" else None)
                with suppress(ConnectionError):  # the client has read enough
                    self.wfile.write(body[start : start + step])

        def do_GET(self):
            path, login = unquote(urlsplit(self.path).path), self.headers.get("Authorization")
            hub.requests.append((self.command, path, login or self.headers.get("Cookie")))
            if hub.silent:
                return closing.wait()
            listing = re.fullmatch(rf"/api/(?:models/)?{_REPO}(?:/revision/(.+))?", path)
            match = listing or re.fullmatch(rf"/{_REPO}/resolve/([^/]+)/(.+)", path)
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
                for file in body["siblings"] if "blobs=true" in self.path else ():
                    file["size"] = len(repo.files[file["rfilename"]])
                return self.answer(200, json.dumps(body).encode())
            if not allowed:
                return self.answer(403, X_Error_Code="GatedRepo")
            data = repo.files[match[3]]
            span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            if span and hub.knows_ranges:
                start, end = int(span[1]), int(span[2]) + 1
                hub.range_bytes += end - start
                mishap = hub.mishaps.pop(0) if hub.mishaps else None
                part = mishap if isinstance(mishap, bytes) else data[start:end]
                return self.answer(206 if part else 416, part, mishap)
            etag = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
            mishap = hub.mishaps.pop(0) if hub.mishaps and self.command == "GET" else None
            data = mishap if isinstance(mishap, bytes) else data
            return self.answer(200, data, mishap, ETag=f'"{etag}"', X_Repo_Commit=repo.commit)

        do_HEAD = do_CONNECT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            closing.set()
            server.shutdown()
