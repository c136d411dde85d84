"""One run over a corpus: how far it is, and enough of what was counted to repeat it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Self

from tokcore.counting.results import Progress
from tokcore.reading import Corpus, Options, ReadingReport
from tokcore.text import counted

Setting = str | int | bool | Sequence[str] | Mapping[str, float | list[float]] | None

_FLAGS = {"text_columns": "text-column", "prices": "price", "only_groups": "only-group"}
_ON_UNLESS_SAID = ("parse_special", "ignore")


@dataclass(frozen=True)
class CorpusRun:
    """What was read, and with which settings. It holds none of the text."""

    source: str
    paths: tuple[str, ...]
    size: int  # of the files, in bytes
    options: Options
    reading: ReadingReport
    exclude: tuple[str, ...] = ()
    ignore: bool = True
    add_special: bool = False
    parse_special: bool = True
    engine: str = "auto"

    @classmethod
    def of(cls, corpus: Corpus, add_special: bool, parse_special: bool, engine: str) -> Self:
        """Return the record of the whole pass that has just been made over the corpus."""
        source = "sample" if corpus.is_sample else "files" if corpus.files else "memory"
        read = (corpus.size, corpus.options, corpus.report)
        finding = (corpus.finding.exclude, corpus.finding.ignore)
        return cls(source, tuple(corpus.paths), *read, *finding, add_special, parse_special, engine)

    def settings(self) -> dict[str, Setting]:
        return {
            **asdict(self.options),
            "text_columns": list(self.options.text_columns),
            "exclude": list(self.exclude),
            "ignore": self.ignore,
            "add_special": self.add_special,
            "parse_special": self.parse_special,
            "engine": self.engine,
        }

    def command(self, tokenizers: Sequence[str], settings: Mapping[str, Setting]) -> str:
        """Return the command line with these settings, quoted for a POSIX shell."""
        words = ["tokcore", "stats"]
        for name in tokenizers:
            words += _option("-t", name)
        for name, value in settings.items():
            flag = _FLAGS.get(name, name.replace("_", "-"))
            if isinstance(value, bool):
                if name == "header" or value != (name in _ON_UNLESS_SAID):
                    words.append(f"--{flag}" if value else f"--no-{flag}")
            elif isinstance(value, Mapping):
                for key, price in value.items():
                    sides = price if isinstance(price, list) else [price]
                    words += _option(f"--{flag}", f"{key}={'/'.join(map(str, sides))}")
            elif isinstance(value, list):
                words += [word for item in value for word in _option(f"--{flag}", item)]
            elif value is not None and (name, value) != ("engine", "auto"):
                words += _option(f"--{flag}", str(value))
        paths = [f"./{p}" if p.startswith("-") and p != "-" else p for p in self.paths]
        # Without a path, the command would count the sample.
        return shlex.join(words + (["YOUR_FILE"] if self.source == "memory" else paths))


def progress_line(progress: Progress, share: float) -> str:
    again = f" (pass {progress.passes})" if progress.passes > 1 else ""
    done = f"{counted(progress.documents, 'document')}, {progress.bytes / 1e6:,.1f} MB"
    return f"Counting{again}: {share:.0%}, {done}"


def _option(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
