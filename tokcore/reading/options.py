"""How a corpus is to be read, and the error that asks where that is not plain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

from tokcore.errors import TokcoreError

Unit = Literal["file", "paragraph", "line"]
UNITS: tuple[Unit, ...] = get_args(Unit)
BY_FILE = "file"
WHOLE_ROW = "*"  # as the column of conversations: each row's shape tells where its own is


@dataclass(frozen=True)
class Options:
    """What is left at None is worked out from the input, or asked for."""

    unit: Unit | None = None  # what one document of a text file is
    text_columns: tuple[str, ...] = ()  # with several, each is a group
    conversation_column: str | None = None
    group_by: str | None = None  # a column, or "file"
    encoding: str | None = None
    header: bool | None = None  # whether tables name their columns
    as_text: bool = False  # read CSV and JSON files as they stand, not as tables
    skip_malformed: bool = False
    max_rows: int | None = None  # of all the input; a text file's rows are its documents

    def __post_init__(self) -> None:
        if self.unit not in (None, *UNITS):
            raise TokcoreError(f"{self.unit!r} is not a unit. Use file, paragraph or line.")
        if self.max_rows is not None and self.max_rows < 1:
            raise TokcoreError(f"The number of rows to read is {self.max_rows}. Give 1 or more.")
        if self.text_columns and self.conversation_column:
            raise TokcoreError("There is both a text column and a conversation column. Name one.")
        try:
            b"\0\0\0\0".decode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise TokcoreError(
                f"{self.encoding!r} is not a text encoding. Try utf-8, utf-16 or windows-1252."
            ) from None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that were named as holding the documents."""
        if self.conversation_column == WHOLE_ROW:
            return ()
        return (self.conversation_column,) if self.conversation_column else self.text_columns

    @property
    def group_column(self) -> str | None:
        return None if self.group_by == BY_FILE else self.group_by

    @property
    def all_columns(self) -> tuple[str, ...]:
        """Every column that was named, the column of groups too."""
        return (*self.columns, self.group_column) if self.group_column else self.columns


class ReadingKeywords(TypedDict, total=False):
    """The options as every public function that reads a corpus takes them."""

    unit: Unit | None
    text_column: str | Sequence[str] | None
    encoding: str | None
    header: bool | None
    as_text: bool
    skip_malformed: bool
    max_rows: int | None
    exclude: str | Sequence[str]
    ignore: bool


class QuestionError(TokcoreError):
    """Two readings are plausible. Each answer is a field of `Options` and a value for it."""

    def __init__(self, message: str, *answers: tuple[str, bool | str]) -> None:
        super().__init__(message)
        self.answers = answers
