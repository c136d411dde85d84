"""The one way to run work in a child process, where it can be limited, timed and killed.

The work is a module with a function `serve(requests, reply)`, which iterates over what the parent
sends and calls `reply` with whatever the parent should receive. A `Child` runs such a module, and
a `pool.Pool` keeps children warm between callers. `__main__.py` is the child's side.
"""

import atexit
import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self

from tokcore.errors import TokcoreError

Reply = Callable[[object], None]

# What Python needs in order to start, and to tell the local time. The server's secrets are none
# of a child's business.
_INHERITED = {"PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "TZ"}
_SLOWEST_START = 60  # seconds

_children: set["Child"] = set()


class ChildEndedError(TokcoreError):
    """A child ended while a reply was awaited."""


class Child:
    """A process that serves one module until `stop`, the end of a `with` block, or our own end.

    `target` is the module's name, or its path. By path it starts sooner, since neither its package
    nor the site's settings are imported, and it cannot write to files. `variables` are added to an
    environment that is otherwise nearly empty. `memory_bytes` holds on Linux only. A `background`
    child gives way to the parent, for the processor and when memory runs out.

    Requests are pickled. Replies are JSON unless the child is `trusted`, because unpickling would
    let a child that hostile input has taken over run code in the parent.
    """

    def __init__(
        self,
        target: str | Path,
        *,
        memory_bytes: int | None = None,
        trusted: bool = False,
        background: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.unanswered = 0  # requests sent, less replies received
        self._trusted = trusted
        self._ready = self._ended = False
        self._ready_or_ended = threading.Event()
        # Pipes block, so a thread serves each, and the caller stays free to give up or cancel.
        self._requests = SimpleQueue[bytes | None]()
        self._replies = SimpleQueue[Any]()
        self._requests.put(pickle.dumps((target, memory_bytes, trusted, background, os.getpid())))
        failure = SimpleQueue[Exception | None]()
        start = partial(_start, target, variables or {})
        threading.Thread(target=self._run, args=(start, failure), daemon=True).start()
        if error := failure.get():
            raise TokcoreError(f"A child process could not start: {error}. Try again.") from error

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return not self._ended and self._process.poll() is None

    @property
    def status(self) -> int | None:
        """The exit status, once it has ended. A negative one is the signal that ended it."""
        return self._process.returncode

    def resident_bytes(self) -> int:
        """Return the memory that the child holds now: 0 once it has ended, and outside Linux."""
        try:
            pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        except OSError:
            return 0
        return pages * os.sysconf("SC_PAGE_SIZE") if self.alive else 0

    def wait_until_ready(self) -> None:
        """Wait for the module to be imported, so that a slow start counts against no time limit."""
        self._ready_or_ended.wait(_SLOWEST_START)
        if not self._ready:
            raise TokcoreError(
                "A child process did not start. Check that there is memory to spare, and that "
                "tokcore's dependencies are installed: pip check"
            )

    def send(self, request: object) -> None:
        """Queue a request, and return at once. A child that has ended shows in `receive`."""
        data = pickle.dumps(request)
        self.unanswered += 1
        self._requests.put(data)

    def receive(self, seconds: float | None = None) -> Any:
        """Return the next reply, or raise `ChildEndedError` if there will be none.

        After `seconds` it raises `TimeoutError`, and leaves the child at work.
        """
        try:
            reply = self._replies.get(timeout=None if seconds is None else max(seconds, 0))
        except Empty:
            raise TimeoutError from None
        if isinstance(reply, ChildEndedError):
            self._replies.put(reply)  # for any later call
            raise ChildEndedError(*reply.args) from reply.__cause__
        self.unanswered -= 1
        return reply

    def ask(self, request: object, seconds: float | None = None) -> Any:
        """Send a request and return its reply. The time counts from when the child is ready."""
        self.send(request)
        self.wait_until_ready()
        return self.receive(seconds)

    def stop(self) -> None:
        """Kill the child, whatever it is doing. Any thread may call this, to cancel the work."""
        self._process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _run(
        self, start: Callable[[], subprocess.Popen[bytes]], failure: SimpleQueue[Exception | None]
    ) -> None:
        """Start the process, and collect its replies until it ends.

        Linux kills a child when the thread that started it ends, so the caller's cannot do this.
        """
        try:
            self._process = start()
        except Exception as error:  # the caller raises it
            failure.put(error)
            return
        _children.add(self)
        failure.put(None)
        ended = ChildEndedError("The work stopped, most likely for want of memory. Try less of it.")
        try:
            threading.Thread(target=self._write, args=(self._process.stdin,), daemon=True).start()
            assert self._process.stdout
            self._read(self._process.stdout)
        except Exception as cause:  # the pipe's end, or half a reply
            ended.__cause__ = cause.with_traceback(None)
        self._ended = True
        self.stop()
        _children.discard(self)
        self._requests.put(None)
        self._replies.put(ended)
        self._ready_or_ended.set()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            self._ready = bool(pipe.readline())
            self._ready_or_ended.set()
            while True:
                reply = pickle.load(pipe) if self._trusted else json.loads(pipe.readline())
                self._replies.put(reply)
                del reply  # it may be a visitor's text, and the next can be long in coming

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while request := self._requests.get():
                pipe.write(request)
                pipe.flush()
                del request


def children() -> list[Child]:
    """Return this process's live children, idle ones included."""
    return [child for child in _children.copy() if child.alive]


def _start(target: str | Path, variables: Mapping[str, str]) -> subprocess.Popen[bytes]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.startswith("TOKCORE_LIMIT_")
    }
    # Once installed, tokcore's folder holds every package, and none may hide a standard one.
    folders = [*map(Path, filter(None, sys.path))]
    if (home := Path(__file__).parents[2]) not in folders:
        folders.insert(0, home)
    path = os.pathsep.join(str(folder.absolute()) for folder in folders)
    options = ["-S", "-B"] if isinstance(target, Path) else []
    return subprocess.Popen(
        [sys.executable, "-P", *options, "-m", __name__, str(target)],  # the last is for `ps`
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a panic could quote a visitor's text
        cwd=target.anchor if isinstance(target, Path) else None,
        env={**inherited, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", **variables},
    )


@atexit.register
def _stop_all() -> None:
    for child in children():
        child.stop()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_children.clear)
