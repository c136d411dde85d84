"""Tokens on the terminal, as they arrive."""

import sys
from collections.abc import Iterable
from contextlib import suppress

from tokcore.backends.base import Tokenizer
from tokcore.operations.capture.record import Capture, Role
from tokcore.terminal import paint, wants_colour
from tokcore.text import counted, visible


def write(text: str) -> None:
    """Write to stderr, leaving stdout to the program. A failure must not stop the model."""
    with suppress(OSError, ValueError):
        print(text, end="", file=sys.stderr, flush=True)


class TokenPrinter:
    """One sequence runs along a line; a batch gets a line for each step."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._position = 0
        self._steps = 0

    def _painted(self, ids: Iterable[int]) -> str:
        colour, parts = wants_colour(sys.stderr), []
        for i in ids:
            text = self._tokenizer.token(i).text if i in self._tokenizer else "(no token)"
            parts.append(paint(text, self._position, colour, str(i)) + " ")
            self._position += 1
        return "".join(parts)

    def sequences(self, capture: Capture, role: Role) -> None:
        self._steps = 0
        for number, sequence in enumerate(capture.sequences, 1):
            ids = sequence.of(role)
            label = f"{role} {number}" if len(capture.sequences) > 1 else role
            padding = sum(sequence.padding[:2]) if role == "prompt" else sequence.padding[2]
            size = counted(len(ids), "token")
            if padding:
                size += f" and {padding:,} of padding"
            write(f"\n{label} ({size}): {self._painted(ids)}")

    def step(self, rows: list[list[int]]) -> None:
        self._steps += 1
        if len(rows) > 1:
            write(f"\nstep {self._steps}: {'| '.join(map(self._painted, rows))}")
        else:
            label = "\ngenerated: " if self._steps == 1 else ""
            write(label + self._painted(rows[0]))

    def end(self, capture: Capture) -> None:
        write(f"\n{counted(capture.count('generated'), 'token')} generated\n")
        for note in capture.notes:
            write(f"{visible(note)}\n")
