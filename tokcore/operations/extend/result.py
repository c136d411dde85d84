"""What a changed vocabulary does to a text, and the tokenizer to take away."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tokcore.backends.base import Tokenizer
from tokcore.backends.huggingface.extended import files
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import TokcoreError
from tokcore.operations.extend.held_out import MeasuredOn
from tokcore.operations.extend.measure import HarmExample
from tokcore.result import JsonObject, Result, as_json
from tokcore.saving import OutputFile, OutputFolder, StrPath
from tokcore.table import Row, dataframe, ratio
from tokcore.text import counted, percent

NEW_TOKENS_FILE = "new_tokens.json"
_WHERE = {"held-out": " on held-out text", "evaluation": " on the evaluation text", "corpus": ""}


class NewToken(NamedTuple):
    """A token that needs an embedding, and the ids that the original gives for its text."""

    id: int
    token: str
    old_ids: list[int]


@dataclass(frozen=True, repr=False)
class ChangedVocabulary(Result):
    """A changed copy of a tokenizer, and what it saves on text that it did not learn from."""

    tokenizer: HuggingFace
    new_tokens: list[NewToken]
    measured_on: MeasuredOn
    tokens_before: int
    tokens_after: int
    embedding_parameters: int | None  # how many more the model needs, if its width is known
    notes: list[str]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"

    def _repr_html_(self) -> str:
        totals = dataframe(list(self.totals), [self.totals])
        return totals.to_html(index=False) + super()._repr_html_()

    @property
    def totals(self) -> Row:
        names = ("tokens_before", "tokens_after", "saved", "measured_on", "embedding_parameters")
        return {name: getattr(self, name) for name in names}

    @property
    def saved(self) -> int:
        return self.tokens_before - self.tokens_after

    @property
    def saved_share(self) -> float | None:
        return ratio(self.saved, self.tokens_before)

    @property
    def summary(self) -> str:
        """The verdict. A subclass says what made the change."""
        change = f"{percent(abs(self.saved_share or 0))} {'more' if self.saved < 0 else 'fewer'}"
        return (
            f"{self.tokens_before:,} tokens become {self.tokens_after:,} ({change})"
            f"{_WHERE[self.measured_on]}."
        )

    def to_zip(self) -> bytes:
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as writer:
            for name, data in self._files().items():
                writer.writestr(name, data)
        return archive.getvalue()

    def save(self, path: StrPath) -> None:
        """Write a folder that `AutoTokenizer.from_pretrained` loads, or a `.zip` of it."""
        output = destination(path, self.tokenizer)
        if isinstance(output, OutputFile):
            output.write(self.to_zip())
        else:
            output.write(self._files())

    def _files(self) -> dict[str, bytes]:
        listed = ",\n".join(as_json(token._asdict()) for token in self.new_tokens)
        return files(self.tokenizer) | {NEW_TOKENS_FILE: f"[\n{listed}\n]\n".encode()}


class AddedWord(NamedTuple):
    """One added token, and what it did to the corpus."""

    token: str
    id: int
    origin: str  # "given" or "suggested"
    uses: int
    saved: int  # these add up to the total
    longer: int  # documents
    broken: int


@dataclass(frozen=True, repr=False)
class Extension(ChangedVocabulary):
    """A row for each added word, the greatest saving first."""

    added: list[AddedWord]
    documents: int
    longer: int  # documents
    broken: int  # documents that decode neither to their text nor to what they did before
    unsafe: list[str]  # tokens that break a round trip, in this corpus or by themselves
    examples: list[HarmExample]

    columns = AddedWord._fields

    @property
    def vocab_growth(self) -> int:
        return len(self.new_tokens)

    @property
    def totals(self) -> Row:
        names = ("documents", "longer", "broken", "vocab_growth")
        return {**super().totals, **{name: getattr(self, name) for name in names}}

    @property
    def summary(self) -> str:
        return (
            f"With {counted(len(self.added), 'added token')}, {super().summary} "
            f"Of {counted(self.documents, 'document')}, {self.longer:,} got longer and "
            f"{self.broken:,} broke on the round trip."
        )

    def rows(self) -> list[Row]:
        return [token._asdict() for token in self.added]

    def to_dict(self) -> JsonObject:
        return {
            **self.totals,
            "unsafe": self.unsafe,
            "notes": self.saved_notes(),
            "added": self.rows(),
            "examples": [example._asdict() for example in self.examples],
        }


def embedding_parameters(base: Tokenizer, changed: Tokenizer, afresh: bool = False) -> int | None:
    """Return how many parameters the input embedding gains. Its spare rows are used first."""
    rows = changed.id_limit - (base.info.model_vocab_size or base.id_limit)
    width = base.info.embedding_width
    return width and width * (rows if afresh else max(rows, 0))


def model_notes(base: Tokenizer, changed: Tokenizer) -> Iterator[str]:
    """Yield what the model needs before it can use the longer vocabulary."""
    if changed.id_limit > (base.info.model_vocab_size or base.id_limit):
        gained = embedding_parameters(base, changed)
        cost = f", which adds {gained:,} parameters to it" if gained else ""
        yield (
            f"The model's embedding needs {changed.id_limit:,} rows{cost}: resize it, and train "
            "the new ones."
        )


def destination(
    path: StrPath, base: Tokenizer, inputs: Iterable[StrPath] = ()
) -> OutputFile | OutputFolder:
    """Return the place to save an extension of `base`. It may hold no tokenizer yet."""
    target = Path(path)
    if os.path.isfile(target) or (os.path.isdir(target) and any(target.glob("tokenizer*.json"))):
        raise TokcoreError(f"Saving to {target} would replace a file. Name a new folder or .zip.")
    # A new tokenizer.json would hide the files beside it, whatever their form.
    inputs = [*inputs, *(file.parent for file in base.info.paths)]
    kind = OutputFile if target.suffix.lower() == ".zip" else OutputFolder
    return kind(path, inputs)
