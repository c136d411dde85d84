"""What adding tokens did, and the tokenizer to take away."""

import io
import os
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tokcore.backends.base import Tokenizer
from tokcore.backends.huggingface.extended import files
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import TokcoreError
from tokcore.operations.extend.measure import HarmExample
from tokcore.result import JsonObject, Result
from tokcore.saving import OutputFile, OutputFolder, StrPath
from tokcore.table import Row, dataframe, ratio
from tokcore.text import counted, percent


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
class Extension(Result):
    """A row for each added token, the greatest saving first."""

    tokenizer: HuggingFace  # the extended copy
    added: list[AddedWord]
    vocab_growth: int
    documents: int
    tokens_before: int
    tokens_after: int
    longer: int  # documents
    broken: int  # documents that decode neither to their text nor to what they did before
    unsafe: list[str]  # tokens that break a round trip, in this corpus or by themselves
    examples: list[HarmExample]
    notes: list[str]

    columns = AddedWord._fields

    def __repr__(self) -> str:
        return f"<Extension: {self.summary}>"

    def _repr_html_(self) -> str:
        totals = dataframe(list(self.totals), [self.totals])
        return totals.to_html(index=False) + super()._repr_html_()

    @property
    def totals(self) -> Row:
        return {
            "tokens_before": self.tokens_before,
            "tokens_after": self.tokens_after,
            "saved": self.saved,
            "documents": self.documents,
            "longer": self.longer,
            "broken": self.broken,
            "vocab_growth": self.vocab_growth,
        }

    @property
    def saved(self) -> int:
        return self.tokens_before - self.tokens_after

    @property
    def saved_share(self) -> float | None:
        return ratio(self.saved, self.tokens_before)

    @property
    def summary(self) -> str:
        change = f"{percent(abs(self.saved_share or 0))} {'more' if self.saved < 0 else 'fewer'}"
        return (
            f"With {counted(len(self.added), 'added token')}, {self.tokens_before:,} tokens become "
            f"{self.tokens_after:,} ({change}). Of {counted(self.documents, 'document')}, "
            f"{self.longer:,} got longer and {self.broken:,} broke on the round trip."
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

    def to_zip(self) -> bytes:
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
            for name, data in files(self.tokenizer).items():
                writer.writestr(name, data)
        return archive.getvalue()

    def save(self, path: StrPath) -> None:
        """Write a folder that `AutoTokenizer.from_pretrained` loads, or a `.zip` of it."""
        output = destination(path, self.tokenizer)
        if isinstance(output, OutputFile):
            output.write(self.to_zip())
        else:
            output.write(files(self.tokenizer))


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
