"""What one pass over a corpus read, and what it left out."""

from collections import Counter
from dataclasses import dataclass, field

from tokcore.errors import TokcoreError
from tokcore.text import counted, surrogate_note
from tokcore.wording import option

_EXAMPLES = 3
IGNORED, EXCLUDED = "excluded by .gitignore", "excluded as asked"


@dataclass
class Occurrences:
    """How often something happened, and the first places where it did."""

    count: int = 0
    places: list[str] = field(default_factory=list)
    size: int = 0  # in bytes, where that is worth saying

    def add(self, place: str, count: int, size: int = 0) -> None:
        self.count += count
        self.size += size
        if len(self.places) < _EXAMPLES:
            self.places.append(place)

    def __str__(self) -> str:
        return "; ".join([*self.places, "…"] if self.count > len(self.places) else self.places)


@dataclass
class ReadingReport:
    """What was read, skipped and guessed, with the sentences that tell the user."""

    files: int = 0
    documents: int = 0
    surrogates: int = 0
    stopped_at: int | None = None  # the rows after which reading stopped, as asked
    encodings: Counter[str] = field(default_factory=Counter)  # files in each
    encoding: str | None = None  # of the file that is being read
    skipped: dict[tuple[str, str], Occurrences] = field(default_factory=dict)  # noun, reason
    remarks: dict[tuple[str, str], Occurrences] = field(default_factory=dict)  # what, advice
    grouping: list[str] = field(default_factory=list)  # how files were grouped, where it surprises
    # The lines and causes of records that are not yet handed on as unreadable conversations.
    malformed: list[tuple[int, str]] = field(default_factory=list)

    def skip(self, noun: str, reason: str, place: str, count: int = 1, size: int = 0) -> None:
        if count:
            self.skipped.setdefault((noun, reason), Occurrences()).add(place, count, size)

    def remark(self, what: str, place: str = "", advice: str = "") -> None:
        occurrences = self.remarks.setdefault((what, advice), Occurrences())
        if place:
            occurrences.add(place, 1)

    def add_file(self, name: str, encoding_was_named: bool) -> None:
        """Record a file that has been counted, with its encoding."""
        self.files += 1
        if self.encoding:
            self.encodings[self.encoding] += 1
            if not encoding_was_named and not self.encoding.upper().startswith("UTF"):
                advice = "If the text looks wrong, name its encoding" + option("encoding") + "."
                self.remark(f"The encoding {self.encoding} is a guess", name, advice)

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
        said = []
        for (noun, reason), places in self.skipped.items():
            size = f" of {_size(places.size)}" if places.size else ""
            said.append(f"Skipped {counted(places.count, noun)}{size}: {reason} ({places}).")
            if reason == IGNORED:
                said[-1] += " You can have such files read" + option("ignore", False) + "."
        if self.stopped_at is not None:
            rows = counted(self.stopped_at, "row")
            said.append(f"Reading stopped after the first {rows}" + option("max_rows") + ".")
        return said

    def require_documents(self) -> None:
        """Raise if nothing was read, with all that was left out."""
        if not self.documents:
            message = "There is no text to count."
            for sentence in self.omissions() or ["The input is empty."]:
                message += " " + sentence
            raise TokcoreError(message + " Choose other input.")

    def other_notes(self) -> list[str]:
        remarks = []
        for (what, advice), places in self.remarks.items():
            sentence = f"{what} ({places})." if places.count else f"{what}."
            remarks.append(f"{sentence} " + advice if advice else sentence)
        replaced = [surrogate_note(self.surrogates)] if self.surrogates else []
        return [*remarks, *self.grouping, *replaced]

    def notes(self, groups: bool = True) -> list[str]:
        """Return every sentence. Without `groups`, nothing is said of how files were grouped."""
        said = [self.summary(), *self.omissions(), *self.other_notes()]
        return [note for note in said if groups or note not in self.grouping]


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else counted(size, "byte")
