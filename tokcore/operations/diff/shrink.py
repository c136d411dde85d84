"""Cut texts down to what makes a test hold."""

from collections.abc import Callable, Generator, Iterable, Sequence

_MOST_ATTEMPTS = 1_000


def shrink(texts: Sequence[str], holds: Callable[[list[str]], Iterable[bool]]) -> list[str]:
    """All of them in step, so that `holds` can judge many at once."""
    shortest = list(texts)
    searches = dict(enumerate(map(_search, texts)))
    verdicts: dict[int, bool | None] = dict.fromkeys(searches)
    while True:
        attempts = {n: text for n, held in verdicts.items() if (text := searches[n].send(held))}
        if not attempts:
            return shortest
        verdicts = dict(zip(attempts, holds(list(attempts.values())), strict=True))
        for n in filter(verdicts.get, verdicts):
            shortest[n] = attempts[n]


def _search(text: str) -> Generator[str, bool | None, None]:
    """Yields the text without ever smaller stretches, and is told if each holds. "" ends it."""
    size, attempts = max(len(text) // 2, 1), 0
    while size and attempts < _MOST_ATTEMPTS:
        before, start = len(text), 0
        while start < len(text) and attempts < _MOST_ATTEMPTS:
            shorter = text[:start] + text[start + size :]
            attempts += 1
            if shorter and (yield shorter):
                text = shorter
            else:
                start += size
        size = max(min(size, len(text)) // 2, len(text) < before)
    yield ""
