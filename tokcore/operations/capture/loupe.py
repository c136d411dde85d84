"""A hook for transformers' `generate` that records ids and changes nothing."""

import os
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from traceback import walk_stack
from typing import Any, Literal, TypeVar

from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.capture.file import SavePacer, default_path, save_capture
from tokcore.operations.capture.printer import TokenPrinter, write
from tokcore.operations.capture.record import Capture, CapturedSequence, find_padding
from tokcore.operations.decode import Array, id_rows
from tokcore.text import visible

Scores = TypeVar("Scores")
Rows = list[list[int]]
# How the ids reach the loupe. A logits processor sees only candidates in the last two.
Route = Literal["streamer", "processor", "beams", "drafts"]

_FINISH = "Call loupe.finish(output) with what generate returns."
_UNFINISHED: dict[Route, str] = {
    "streamer": "The generation had not ended when this was recorded.",
    "processor": f"The last token is missing: a logits processor never sees it. {_FINISH}",
    "beams": f"Only the prompt is recorded: a hook cannot see which beam wins. {_FINISH}",
    "drafts": f"Only the prompt is recorded: a logits processor cannot see which drafted tokens "
    f"are kept. {_FINISH}",
}


@dataclass
class _Recording:
    """One call of `generate`."""

    route: Route
    rows: Rows
    width: int  # of the prompts
    complete: bool = False
    started: datetime = field(default_factory=lambda: datetime.now(UTC))


class Loupe:
    """Pass it to `generate` as `streamer=loupe`, or as `logits_processor=[loupe]`.

    `tokenizer` is a name, or anything else that `load` takes. `show` prints tokens as
    they come. The last capture is saved to `path`, or where the dashboard looks for it, unless
    `save` is off. One loupe serves one `generate` at a time.
    """

    def __init__(
        self,
        tokenizer: TokenizerLike,
        *,
        show: bool = True,
        save: bool = True,
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        self.tokenizer = as_tokenizer(tokenizer)
        self.show = show
        self.save = save
        self.path = (default_path() if path is None else Path(path).expanduser()).absolute()
        self._printer = TokenPrinter(self.tokenizer)
        self._run: _Recording | None = None
        self._seen: Rows = []  # by the logits processor, when it was last called
        self._pacer = SavePacer(self._save)
        self._save_failed = False

    def __repr__(self) -> str:
        return f"<Loupe for {self.tokenizer.name!r}>"

    def __deepcopy__(self, memo: object) -> "Loupe":
        """Return this loupe. Hosts copy their arguments, and a copy would record unseen."""
        return self

    def put(self, value: Array) -> None:
        """Record what a streamer is given: first the prompts, then each step's tokens."""
        items, run = value.tolist(), self._run
        is_one_list = not any(isinstance(item, list) for item in items)
        # A `generate` that raised never called `end`, and the next prompt must not extend it.
        is_prompt = not is_one_list and _callers()[:1] == ["generate"]
        if run and run.route == "streamer" and not run.complete and not is_prompt:
            new = [[i] for i in items] if is_one_list and len(run.rows) > 1 else id_rows(items)
            if len(new) == len(run.rows):
                self._extend(run, new)
                return
        self._start("streamer", id_rows(items))

    def end(self) -> None:
        """Complete the capture. This is a streamer's last call."""
        if self._run and not self._run.complete:
            self._complete(self._run)

    def __call__(self, input_ids: Array, scores: Scores) -> Scores:
        """Record all the ids so far, as a logits processor, and return `scores` untouched."""
        callers = " ".join(_callers())
        if "get_candidates" in callers:  # a draft model, whose ids may be another tokenizer's
            return scores
        rows, run = id_rows(input_ids), self._run
        if run and run.route == "streamer" and not run.complete and _starts_with(rows, run.rows):
            return scores  # it is in use as both hooks, and the streamer sees more
        route: Route = "beams" if "beam" in callers else "processor"
        route = "drafts" if "assisted" in callers else route
        if run is None or run.complete or not self._follows(run, route, rows):
            self._start(route, rows)
            _when_generate_returns(self._pacer.flush)
        elif run.route == "processor":
            if _starts_with(rows, run.rows):
                self._extend(run, [row[-1:] for row in rows])
            else:  # rows changed places, as beams do
                with self._pacer.lock:
                    run.route, run.rows = "beams", [row[: run.width] for row in run.rows]
                self._pacer.now()
        self._seen = rows
        return scores

    def _follows(self, run: _Recording, route: Route, rows: Rows) -> bool:
        """Return whether a logits processor's call is of the same `generate` as the last."""
        if run.route == "streamer" or len(rows) != len(self._seen) or len(rows[0]) <= run.width:
            return False
        if route == "drafts":
            return run.route == route and _starts_with(self._seen, [row[:-1] for row in rows])
        if all(row[:-1] == seen for row, seen in zip(rows, self._seen, strict=True)):
            return True
        earlier = set(map(tuple, self._seen))
        return all(tuple(row[:-1]) in earlier for row in rows)

    def finish(self, output: Any) -> Capture:
        """Complete a logits processor's capture with the ids that `generate` returned."""
        run = self._current()
        rows = id_rows(output["sequences"] if isinstance(output, dict) else output)
        prompts = {tuple(row[: run.width]) for row in run.rows}
        if not all(tuple(row[: run.width]) in prompts for row in rows) or (
            run.route in ("streamer", "processor") and not _starts_with(rows, run.rows)
        ):
            raise TokcoreError(
                "These ids do not continue the ones that the loupe saw. "
                "Pass the whole output of the last generate, prompt included."
            )
        if not run.complete:
            if run.route in ("streamer", "processor"):
                self._extend(run, [row[len(run.rows[0]) :] for row in rows])
            with self._pacer.lock:
                run.rows = rows
            self._complete(run)
        return self.capture

    @property
    def capture(self) -> Capture:
        """The latest `generate`, as far as it has come."""
        run, tokenizer = self._current(), self.tokenizer
        prompts = [row[: run.width] for row in run.rows]
        generated = [row[run.width :] for row in run.rows]
        padding = find_padding(prompts, generated, tokenizer.info)
        distinct = set().union(*run.rows)
        tokens = {i: tokenizer.token(i) for i in sorted(distinct) if i in tokenizer}
        notes = [] if run.complete else [_UNFINISHED[run.route]]
        if len(tokens) < len(distinct):
            notes.append(
                f"Some ids have no token in {tokenizer.name}. Is it the model's tokenizer?"
            )
        if any(row.after_prompt for row in padding):
            notes.append(
                "A prompt is padded on the right, so the model continues from padding. "
                'Set padding_side="left".'
            )
        if all(i in tokens and tokens[i].kind == "special" for row in prompts for i in row):
            notes.append(
                "The prompt has no text. What goes to an encoder, or comes as embeddings, "
                "does not pass through generate's hooks."
            )
        sequences = list(map(CapturedSequence, prompts, generated, padding))
        return Capture(tokenizer.name, run.started, sequences, tokens, run.complete, notes)

    def _current(self) -> _Recording:
        if self._run is None:
            raise TokcoreError("Nothing is captured yet. Pass the loupe to generate first.")
        return self._run

    def _start(self, route: Route, prompts: Rows) -> None:
        with self._pacer.lock:
            self._run = _Recording(route, [list(row) for row in prompts], len(prompts[0]))
        if self.show:
            if route != "streamer":
                write(f"\n{_UNFINISHED[route]}")
            self._printer.sequences(self.capture, "prompt")
        self._pacer.now()

    def _extend(self, run: _Recording, new: Rows) -> None:
        with self._pacer.lock:
            for row, ids in zip(run.rows, new, strict=True):
                row += ids
        if self.save:  # no hook is told of a failure, so any step may be the last
            self._pacer.soon()
        if self.show:
            self._printer.step(new)

    def _complete(self, run: _Recording) -> None:
        run.complete = True
        if self.show:
            capture = self.capture
            if len(run.rows) > 1 or run.route in ("beams", "drafts"):
                self._printer.sequences(capture, "generated")
            self._printer.end(capture)
        self._pacer.now()

    def _save(self) -> None:
        if not self.save:
            return
        try:
            save_capture(self.capture, self.path)
        except TokcoreError as error:  # a full disk must not cost the generation
            if not self._save_failed:
                write(f"\ntokcore: {visible(str(error))}\n")
            self._save_failed = True


def _starts_with(rows: Rows, starts: Rows) -> bool:
    """Return whether each row starts with its counterpart in `starts`."""
    return len(rows) == len(starts) and all(
        row[: len(start)] == start for row, start in zip(rows, starts, strict=True)
    )


def _when_generate_returns(action: Callable[[], None]) -> None:
    """Run `action` when the `generate` that called this hook returns.

    A logits processor is not told of the end, but the list that calls it is dropped then.
    """
    for frame, _ in walk_stack(sys._getframe()):
        if frame.f_code.co_qualname == "LogitsProcessorList.__call__":
            weakref.finalize(frame.f_locals["self"], action)
            return


def _callers() -> list[str]:
    """Return the functions of transformers' generation code that led here, the nearest first.

    A hook is told neither how tokens are being chosen nor when a call starts, and from the ids
    alone a beam or a rejected draft looks like output.
    """
    return [
        frame.f_code.co_name
        for frame, _ in walk_stack(sys._getframe())
        if frame.f_globals.get("__name__", "").startswith(("transformers.gen", "transformers_mod"))
    ]
