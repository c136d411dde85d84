"""Measuring a lot of rows with one tokenizer: each example by the quickest way that is exact."""

import json
import threading
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from re import Pattern
from typing import NamedTuple

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.backends.cuts import WHOLE
from tokcore.errors import LimitError, TokcoreError
from tokcore.operations.chat.advice import REWRITTEN
from tokcore.operations.chat.bulk import BulkEncoder, TokenRow
from tokcore.operations.chat.conversation import Conversation, Json
from tokcore.operations.chat.examples import Tokenized, read_example, split_sides
from tokcore.operations.chat.figures import Figures, Regions
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.outline import Blanked, Outline, Region, Shape, reactive_tags
from tokcore.operations.chat.rendering import as_served, renderer
from tokcore.operations.chat.spans import TokenSpans, runs
from tokcore.operations.chat.tracing import TracedChat, stop_ids
from tokcore.operations.chat.warning import ChatWarning
from tokcore.ragged import Lookup, offsets_of, sums

_SHAPES_KEPT = 5_000
_NO_STOP = ChatWarning("no-stop-token", "The last trained tokens hold no stop token.", "", [])
_TWO_BOS = ChatWarning("double-bos", "The ids start with the BOS twice.", "", [])


class FormatError(TokcoreError):
    """The tokenizer has no format for the rows, or the template does not compile."""


class RowLimitError(LimitError):
    """A row ran into a limit. The arguments are the message, and the row's index in its lot."""


class ExampleSettings(NamedTuple):
    template: str | None
    variables: Mapping[str, object]
    window: int | None


class _Candidate(NamedTuple):
    """An example whose shape has been traced."""

    number: int
    conversation: Conversation
    blanked: Blanked
    shape: Shape


class Measurer:
    """One tokenizer during one run. Threads may share it, and setting `stop` ends their work."""

    def __init__(self, tokenizer: Tokenizer, settings: ExampleSettings, threads: int) -> None:
        self.stop = threading.Event()
        self._tokenizer, self._settings, self._threads = tokenizer, settings, threads
        self._formats: dict[object, tuple[ChatFormat, Pattern[str]]] = {}
        self._encoders: dict[Tokenizer, BulkEncoder] = {}
        self._shapes: dict[bytes, Shape | None] = {}
        self._seen: set[int] = set()  # the hashes of keys that have been met once
        self._exists = Lookup(tokenizer.__contains__, np.bool_, tokenizer.id_limit)
        self._starting = threading.Lock()

    def measure(self, rows: list[str], expected_bytes: float) -> Figures:
        """Return the figures of rows that are JSON. An engine starts if enough text is expected."""
        records = [
            (n, *side) for n, row in enumerate(rows) for side in split_sides(json.loads(row))
        ]
        figures = Figures([record[:2] for record in records], self._settings.window)
        alike = defaultdict[int, list[_Candidate]](list)  # by format
        tokenized, single = [], []
        for number, (_, _, record) in enumerate(records):
            try:
                example = self._example(record)
                if isinstance(example, Tokenized):
                    tokenized.append((number, example))
                    continue
                figures.notes.update(example.notes)
                if candidate := self._candidate(number, example):
                    alike[id(candidate.shape.format)].append(candidate)
                else:
                    single.append((number, example))
            except FormatError:
                raise
            except TokcoreError as error:
                figures.refuse(number, str(error))
            except RecursionError:
                figures.refuse(number, "The conversation is nested too deeply. Flatten it.")
        if tokenized:
            self._add_tokenized(figures, tokenized)
        for candidates in alike.values():
            done = self._add_alike(figures, candidates, expected_bytes)
            single += [candidate[:2] for candidate in candidates if candidate.number not in done]
        for number, conversation in sorted(single, key=lambda pair: pair[0]):
            try:
                self._add_single(figures, number, conversation)
            except LimitError as error:
                raise RowLimitError(str(error), records[number][0]) from None
            except TokcoreError as error:
                figures.refuse(number, str(error))
        return figures

    def _example(self, record: Json) -> Conversation | Tokenized:
        example = read_example(record)
        if isinstance(example, Tokenized):
            inside = example.ids.clip(0, self._tokenizer.id_limit - 1)
            for absent in example.ids[(example.ids != inside) | ~self._exists(inside)]:
                self._tokenizer.token(int(absent))  # which raises
        elif self._settings.variables:
            return replace(example, variables={**example.variables, **self._settings.variables})
        return example

    def _format(self, conversation: Conversation) -> tuple[ChatFormat, Pattern[str]]:
        kind = conversation.tools is not None, conversation.plain
        if kind not in self._formats:
            try:
                chosen = ChatFormat.choose(self._tokenizer, self._settings.template, *kind)
                with renderer(chosen):  # which compiles a template
                    self._formats.setdefault(kind, (chosen, reactive_tags(chosen)))
            except TokcoreError as error:
                raise FormatError(str(error)) from None
        return self._formats[kind]

    def _candidate(self, number: int, conversation: Conversation) -> _Candidate | None:
        """Return an example with its shape, which is traced when it is met for the second time."""
        chat_format, tags = self._format(conversation)
        blanked = Blanked(as_served(chat_format, conversation), tags)
        # Whether arguments were parsed is part of the shape, since it is noted.
        key = blanked.key + (b"" if blanked.original == conversation else b"parsed")
        shape = self._shapes.get(key)
        if shape is None and blanked.key and key not in self._shapes:
            if len(self._shapes) > _SHAPES_KEPT or len(self._seen) > 20 * _SHAPES_KEPT:
                self._shapes, self._seen = {}, set()
            if hash(key) in self._seen:
                self._go_on()
                shape = self._shapes[key] = Shape.of(chat_format, blanked)
            self._seen.add(hash(key))
        return _Candidate(number, conversation, blanked, shape) if shape else None

    def _add_alike(
        self, figures: Figures, candidates: list[_Candidate], expected_bytes: float
    ) -> set[int]:
        """Add the examples that do have their shapes, and return their numbers."""
        chat_format = candidates[0].shape.format
        requests = [
            c.shape.request(c.blanked) for c in candidates if not c.shape.can_foresee(c.blanked)
        ]
        try:
            with renderer(chat_format) as render:
                results = iter(render(requests))
        except LimitError:  # each gets the whole of the limit when it is traced
            return set()
        fitting, renderings, edges = [], [], []
        for candidate in candidates:
            _, _, blanked, shape = candidate
            rendered = shape.foreseen(blanked) if shape.can_foresee(blanked) else next(results)
            if isinstance(rendered, TokcoreError) or len(rendered.text) > WHOLE:
                continue
            if (own := shape.edges_in(rendered.text, blanked.texts)) is not None:
                fitting.append(candidate)
                renderings.append(rendered)
                edges.append(own)
        if not fitting:
            return set()
        encoder = self._encoder(chat_format.tokenizer, expected_bytes)
        row, lost, rewritten = encoder.tokens(renderings)
        regions = Regions(row, [c.shape.outline for c in fitting], edges)
        # What only the ids can show is rare, so such an example is traced to find out more.
        is_sound = ~regions.any(row.starts.searchsorted(lost, "right") - 1)
        is_sound &= sums(row.ids == self._tokenizer.info.roles.get("unk", -1), row.bounds) == 0
        if not chat_format.plain:
            is_sound &= sums(row.special, row.bounds) == [c.shape.specials for c in fitting]
        if (row.spans.covered(rewritten) & regions.typed).any():
            figures.notes.add(REWRITTEN)
        merged = regions.merged("\n".join(r.text for r in renderings), encoder.encode_many)
        numbers = np.array([candidate.number for candidate in fitting])
        figures.add(numbers, regions, stop_ids(chat_format.tokenizer), is_sound)
        figures.flag(numbers[merged & is_sound], "boundary-merge")
        for number, _, blanked, _ in fitting:
            if detail := figures.details.get(number):
                figures.details[number] = detail[0], blanked.filled(detail[1])
        return set(numbers[is_sound].tolist())

    def _add_single(self, figures: Figures, number: int, conversation: Conversation) -> None:
        self._go_on()
        traced = TracedChat(self._format(conversation)[0], conversation)
        ids, outline = np.array(traced.ids, np.int64), Outline.of(traced)
        row = TokenRow(ids, traced.special, traced.spans, np.array([0, len(ids)]), np.zeros(2, int))
        figures.add(np.array([number]), Regions(row, [outline], [outline.edges]), traced.stops)

    def _add_tokenized(self, figures: Figures, examples: list[tuple[int, Tokenized]]) -> None:
        """Add rows of ids. With no text, a token's place stands for its span."""
        stops, bos = stop_ids(self._tokenizer), self._tokenizer.info.roles.get("bos")
        outlines = []
        for _, (ids, trained) in examples:
            spans = runs(trained)
            last = ids[slice(*spans[-1])].tolist() if len(spans) else stops
            warnings = [_NO_STOP] if stops and set(stops).isdisjoint(last) else []
            warnings += [_TWO_BOS] if ids[:2].tolist() == [bos, bos] else []
            regions = [Region.TYPED.value, *[Region.TRAINED.value] * len(spans)]
            outlines.append(Outline(regions, [0, len(ids), *spans.flat], tuple(warnings)))
        every = np.concatenate([example.ids for _, example in examples])
        bounds = offsets_of(np.array([len(example.ids) for _, example in examples]))
        places = np.arange(len(every))
        row = TokenRow(every, places < 0, TokenSpans(places, places + 1), bounds, bounds)
        numbers = np.array([number for number, _ in examples])
        figures.add(numbers, Regions(row, outlines, [o.edges for o in outlines]), stops)

    def _encoder(self, tokenizer: Tokenizer, expected_bytes: float) -> BulkEncoder:
        """Return the encoder of a format's tokenizer, which can have tokens that ours lacks."""
        with self._starting:
            if tokenizer not in self._encoders:
                self._encoders[tokenizer] = BulkEncoder(tokenizer, self._threads)
            self._encoders[tokenizer].expect(expected_bytes)
        return self._encoders[tokenizer]

    def _go_on(self) -> None:
        if self.stop.is_set():
            raise CancelledError
