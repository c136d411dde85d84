"""The capture file: versioned JSON that holds its own tokens."""

import atexit
import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from time import perf_counter

from tokcore import limits
from tokcore.errors import TokcoreError, library_errors
from tokcore.operations.capture.record import Capture, CapturedSequence
from tokcore.saving import OutputFile
from tokcore.tokens import Kind, Token

FORMAT = "tokcore-capture"
VERSION = 1
VARIABLE = "TOKCORE_CAPTURE"
_ADVICE = "Use the file that tokcore.Loupe saves."
_PATIENCE = 20  # a save waits for this many times as long as the last one took

_pending: set["SavePacer"] = set()


@dataclass
class _StoredToken:
    piece: str
    bytes: str  # hex
    kind: Kind


@dataclass
class _StoredCapture:
    tokenizer: str
    created: datetime
    complete: bool
    notes: list[str]
    sequences: list[CapturedSequence]
    tokens: dict[int, _StoredToken]


def default_path() -> Path:
    """Return where the loupe saves, and the dashboard looks, unless told otherwise."""
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get(VARIABLE) or f"{cache}/tokcore/last-capture.json").expanduser()


def save_capture(capture: Capture, path: Path) -> None:
    """Write a capture file. It holds a prompt, so only its owner may read it."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "tokenizer": capture.tokenizer,
        "created": capture.created.isoformat(),
        "complete": capture.complete,
        "notes": capture.notes,
        "sequences": list(map(vars, capture.sequences)),
        "tokens": {
            i: {"piece": token.piece, "bytes": token.bytes.hex(), "kind": token.kind}
            for i, token in capture.tokens.items()
        },
    }
    OutputFile(path, private=True).write(json.dumps(content, separators=(",", ":")).encode())


def load_capture(path: str | os.PathLike[str] | None = None) -> Capture:
    """Read a capture file; by default, the one that the loupe last saved."""
    save_pending()
    file = default_path() if path is None else Path(path)
    try:
        if not file.is_file():  # reading a pipe or a device might never end
            raise TokcoreError(f"There is no file at that path. {_ADVICE}")
        _check_size(file.stat().st_size)
        return read_capture(file.read_bytes())
    except OSError as error:
        raise TokcoreError(f"The file cannot be read: {error.strerror}. Check the path.") from None


def _check_size(size: int) -> None:
    limits.UPLOAD_MB.check(size / limits.MB, "This capture", "Capture a smaller batch.")


def read_capture(data: bytes) -> Capture:
    """Return the capture in a file's bytes, checked, since it may be a visitor's upload."""
    from pydantic import TypeAdapter, ValidationError  # here, so that recording does without it

    _check_size(len(data))
    with library_errors("This is not a capture file", _ADVICE):
        content = json.loads(data)
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise ValueError(f'it does not say "format": "{FORMAT}"')
    if content.get("version") != VERSION:
        raise TokcoreError(
            f"This capture is not of version {VERSION}, the one that this tokcore reads. "
            "Upgrade tokcore, or capture again with this one."
        )
    with library_errors("This capture is damaged", "Capture it again."):
        try:
            # As JSON again, for which strict checking takes a list for a tuple and text for a date.
            file = TypeAdapter(_StoredCapture).validate_json(json.dumps(content), strict=True)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
        if not file.sequences:
            raise ValueError("it has no sequences")
        for sequence in file.sequences:
            _check_sequence(sequence)
        tokens = {
            i: Token(i, token.piece, bytes.fromhex(token.bytes), token.kind)
            for i, token in file.tokens.items()
        }
        sizes = {i: len(token.piece) + len(token.bytes) for i, token in tokens.items()}
    # One long token, repeated, is far larger shown than stored.
    _check_size(sum(sizes.get(i, 0) for sequence in file.sequences for i in sequence.ids))
    return Capture(file.tokenizer, file.created, file.sequences, tokens, file.complete, file.notes)


def _check_sequence(sequence: CapturedSequence) -> None:
    before, between, after = padding = sequence.padding
    if (
        min(padding) < 0
        or before + between > len(sequence.prompt)
        or after > len(sequence.generated)
    ):
        raise ValueError("a sequence's padding does not fit it")
    if max(map(abs, sequence.ids), default=0) >= 2**53:
        raise ValueError("an id is too large")


class SavePacer:
    """Saves as often as can be afforded, since saving all ids at every step is quadratic.

    `save` may run on another thread, so what it reads is changed only under `lock`.
    """

    def __init__(self, save: Callable[[], None]) -> None:
        self.lock = threading.RLock()
        self._save = save
        self._seconds = 0.0
        self._timer: threading.Timer | None = None

    def now(self) -> None:
        """Save at once, in place of any save that is waiting."""
        with self.lock:
            started = perf_counter()
            self._save()
            self._seconds = perf_counter() - started
            if self._timer:  # only now, so that a save that is interrupted stays due
                self._timer.cancel()
            self._timer = None
            _pending.discard(self)

    def soon(self) -> None:
        """Save after a wait that grows with the time that saving takes."""
        with self.lock:
            if self._timer is None:
                _pending.add(self)
                self._timer = threading.Timer(_PATIENCE * self._seconds, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        """Do a save that is waiting."""
        with self.lock:
            if self in _pending:
                self.now()


@atexit.register
def save_pending() -> None:
    """Do every save that is waiting."""
    for pacer in list(_pending):
        pacer.flush()
