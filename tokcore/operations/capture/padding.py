"""Which ids are padding. Neither hook gets the attention mask, so the ids have to tell."""

from collections.abc import Iterable
from itertools import takewhile

from tokcore.backends.info import Info
from tokcore.operations.capture.record import Padding


def find_padding(prompts: list[list[int]], generated: list[list[int]], info: Info) -> list[Padding]:
    roles = info.roles
    stops = {*info.stop_ids, *(roles[role] for role in ("eos",) if role in roles)}
    # transformers pads with EOS where there is no padding token, and many people choose to.
    fillers = stops | {roles[role] for role in ("pad",) if role in roles}
    meaningful = stops | {roles.get("bos")}

    def padded(rows: Iterable[list[int]]) -> list[int]:
        """The run of one filler that each row starts with, less what is part of the text."""
        runs = [(_run(row, fillers), row) for row in rows]
        # The longest prompt needs no padding, so what every row has is a real BOS or EOS.
        shared = min(run for run, _ in runs)
        return [
            run - shared if run and (row[0] in meaningful or run == len(row)) else run
            for run, row in runs
        ]

    def after_end(row: list[int]) -> int:
        """Rows that end early are filled up. Where the filler is EOS, the first one is real."""
        run = _run(row[::-1], fillers) if len(generated) > 1 else 0
        stopped_before = run < len(row) and row[-run - 1] in stops
        return run - 1 if run and row[-1] in stops and not stopped_before else run

    before = padded(prompts)
    between = padded(prompt[skip:][::-1] for prompt, skip in zip(prompts, before, strict=True))
    return list(map(Padding, before, between, map(after_end, generated)))


def _run(row: list[int], fillers: set[int]) -> int:
    return sum(1 for _ in takewhile(lambda i: i == row[0] and i in fillers, row))
