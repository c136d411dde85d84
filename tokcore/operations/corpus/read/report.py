"""What one pass over a corpus read, and what it left out."""

from collections import Counter
from dataclasses import dataclass, field

from tokcore import limits
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.read.options import Options
from tokcore.text import counted, surrogate_note

EXAMPLES = 3


@dataclass
class Tally:
    """How often something happened, and the first places where it did."""

    count: int = 0
    places: list[str] = field(default_factory=list)

    def add(self, place: str, count: int) -> None:
        self.count += count
        if len(self.places) < EXAMPLES:
            self.places.append(place)

    def __str__(self) -> str:
        return "; ".join(self.places) + "; …" * (self.count > len(self.places))


@dataclass
class Report:
    files: int = 0
    documents: int = 0
    surrogates: int = 0
    encodings: Counter[str] = field(default_factory=Counter)  # files in each
    encoding: str | None = None  # of the file that is being read
    held: int = 0  # bytes that have been read and not yet handed on
    skipped: dict[tuple[str, str], Tally] = field(default_factory=dict)  # by noun and reason
    remarks: dict[str, Tally] = field(default_factory=dict)
    grouping: list[str] = field(default_factory=list)  # how files were grouped, where it surprises

    def skip(self, noun: str, reason: str, place: str, count: int = 1) -> None:
        if count:
            self.skipped.setdefault((noun, reason), Tally()).add(place, count)

    def remark(self, what: str, place: str = "") -> None:
        tally = self.remarks.setdefault(what, Tally())
        if place:
            tally.add(place, 1)

    def used(self, file: str, detected: bool) -> None:
        """Record the encoding of a file that was counted."""
        self.encodings[str(self.encoding)] += 1
        if detected and not str(self.encoding).upper().startswith("UTF"):
            advice = "if the text looks wrong, set it (--encoding)"
            self.remark(f"The encoding {self.encoding} is a guess; {advice}", file)

    def summary(self) -> str:
        files = f" from {counted(self.files, 'file')}" if self.files else ""
        encodings = ", ".join(
            name if len(self.encodings) == 1 else f"{count:,} in {name}"
            for name, count in self.encodings.most_common()
        )
        return f"Read {counted(self.documents, 'document')}{files}" + (
            f" ({encodings})." if encodings else "."
        )

    def omissions(self) -> list[str]:
        return [
            f"Skipped {counted(tally.count, noun)}: {reason} ({tally})."
            for (noun, reason), tally in self.skipped.items()
        ]

    def other_notes(self) -> list[str]:
        remarks = [f"{w} ({t})." if t.count else f"{w}." for w, t in self.remarks.items()]
        replaced = [surrogate_note(self.surrogates)] if self.surrogates else []
        return [*remarks, *self.grouping, *replaced]

    def details(self) -> list[str]:
        return [*self.omissions(), *self.other_notes()]

    def notes(self, groups: bool = True) -> list[str]:
        """Without `groups`, for an operation that has none, nothing is said of files' groups."""
        said = [self.summary(), *self.details()]
        return [note for note in said if groups or note not in self.grouping]


class MalformedError(TokcoreError):
    """A record that cannot be read, which the user may choose to skip."""


class NotTextError(TokcoreError):
    """A file that is skipped; the message is the reason."""


def check_record(size: int, name: str) -> None:
    """A few kilobytes of upload can unpack to one value that would fill the server's memory."""
    advice = "Split it into shorter documents, as in JSON Lines, or count it with `tokcore stats`."
    limits.RECORD_MB.check(size / limits.MB, f"One record of {name}", advice)


@dataclass(frozen=True)
class FileReading:
    """One file, in one pass: what its reader needs and reports to."""

    name: str
    options: Options
    report: Report
    uploaded: bool = False

    def hold(self, size: int) -> None:
        self.report.held += size
        if self.uploaded:
            check_record(self.report.held, self.name)

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def malformed(self, line: int, cause: str) -> None:
        """Returns only if the user chose to skip such records."""
        if not self.options.skip_malformed:
            raise MalformedError(
                f"{self.at(line)}: {cause}. Correct it, or skip malformed records "
                "(--skip-malformed)."
            )
        self.report.skip("record", "malformed", f"{self.at(line)}: {cause}")
