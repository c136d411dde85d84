"""Are these two tokenizers the same?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Unpack

from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.diff import probes
from tokcore.operations.diff.behaviour import Checked, Example, Finder, Input
from tokcore.operations.diff.conversion import Conversion, conversion
from tokcore.operations.diff.structure import Difference, Structure, structure
from tokcore.reading import Corpus, CorpusSource, ReadingKeywords, as_corpus
from tokcore.result import JsonObject, Result
from tokcore.table import Row
from tokcore.text import clean, counted

Verdict = Literal[
    "same",
    "same ids, other settings",
    "files differ",
    "same pieces, other ids",
    "splits differently",
]

# Both tokenizers get the same stretch, so cutting a long document anywhere is fair.
_LONGEST_INPUT = 20_000
_OVERLAP = 200


@dataclass(frozen=True, repr=False)
class Diff(Result):
    """The rows are the verdict, the differences in the files, and the examples."""

    a: str
    b: str
    structure: Structure
    examples: list[Example]
    checked: list[Checked]
    notes: list[str]
    conversion: Conversion | None = None  # where one side is a GGUF file

    columns = ("area", "what", "a", "b")

    def __repr__(self) -> str:
        return f"<Diff of {self.a!r} and {self.b!r}: {self.verdict}>"

    @property
    def differences(self) -> list[Difference]:
        return self.structure.differences

    @property
    def faults(self) -> list[str]:
        """What is wrong with a GGUF file, as a conversion of the other side."""
        return self.conversion.faults if self.conversion else []

    @property
    def same(self) -> bool:
        return self.verdict == "same"

    @property
    def verdict(self) -> Verdict:
        """The gravest finding; `summary` tells of the others too."""
        kinds = {example.kind for example in self.examples}
        if "splits differently" in kinds:
            return "splits differently"
        if "same pieces, other ids" in kinds or self.structure.moved:
            return "same pieces, other ids"
        # No number of inputs shows that two pipelines, or two decoders, always agree.
        areas = {difference.area for difference in self.differences}
        if "pipeline" in areas or ("decoding" in areas and not kinds):
            return "files differ"
        if kinds or self.faults or any(difference.matters for difference in self.differences):
            return "same ids, other settings"
        return "same"

    @property
    def headline(self) -> str:
        if self.faults:
            return f"The conversion has {counted(len(self.faults), 'fault')}"
        if self.conversion and not self.same:
            rest = ", but some text gets other ids" if any(self._totals()) else ""
            return f"No fault was found in the conversion{rest}"
        # A few odd splits must not hide that every id is another.
        split, renumbered = self._totals()
        if 0 < split < renumbered / 2:
            return "Same pieces, other ids; some text also splits differently"
        if self.verdict == "files differ":
            sought = "input with other ids" if self.examples else "differing input"
            return f"The files differ, but no {sought} was found"
        return self.verdict.capitalize()

    def _totals(self) -> tuple[int, int]:
        split = sum(part.split_differently for part in self.checked)
        return split, sum(part.other_ids for part in self.checked)

    @property
    def summary(self) -> str:
        inputs = counted(sum(part.inputs for part in self.checked), "input")
        split, renumbered = self._totals()
        counts = {"got the same pieces with other ids": renumbered, "split differently": split}
        found = [f"{count:,} {what}" for what, count in counts.items() if count]
        parts = [
            f"Of {inputs}, {' and '.join(found)}." if found else f"All {inputs} got equal ids."
        ]
        areas: list[str] = [d.area for d in self.differences if d.matters]
        areas += ["decoding" for example in self.examples if example.kind == "decodes differently"]
        if areas:
            parts.append(f"They differ in: {', '.join(dict.fromkeys(areas))}.")
        elif self.same:
            parts.append(
                "Vocabulary, ids, special tokens, pipeline, decoding and chat template are equal."
            )
        return " ".join(parts)

    def to_dict(self) -> JsonObject:
        return {
            "same": self.same,
            "verdict": self.verdict,
            "summary": self.summary,
            "conversion": self.conversion and self.conversion._asdict(),
            "differences": [difference._asdict() for difference in self.differences],
            "examples": [example._asdict() for example in self.examples],
            "checked": [part._asdict() for part in self.checked],
            "template_diff": self.structure.template_diff,
            "notes": self.saved_notes(),
        }

    def rows(self) -> list[Row]:
        rows = [("verdict", self.headline, self.a, self.b)]
        if self.conversion:
            rows += [("fault", fault, "", "") for fault in self.faults]
            rows += [("unavoidable", way, "", "") for way in self.conversion.unavoidable]
        rows += [(d.area, d.what, d.a, d.b) for d in self.differences]
        rows += [(e.kind, e.text, str(e.a), str(e.b)) for e in self.examples]
        return [dict(zip(self.columns, row, strict=True)) for row in rows]


def diff(
    a: TokenizerLike,
    b: TokenizerLike,
    corpus: CorpusSource = None,
    progress: Callable[[str, float], object] = lambda stage, share: None,
    text: str = "",
    **reading: Unpack[ReadingKeywords],
) -> Diff:
    """Compare the files, then the ids of `text`, `corpus`, probes and the sample corpus."""
    a, b = as_tokenizer(a), as_tokenizer(b)
    own = as_corpus(corpus, **reading)
    progress("Comparing vocabularies and settings", 0)
    files = structure(a, b)
    finder = Finder(a, b, lambda what: progress(f"Checking {what}", own.share_read))
    if text:
        given = Input(clean(text)[0])
        finder.run("the text in the box", lambda: _stretches(given), keep_words=True, decode=True)
    if not own.is_sample:
        finder.run("your text", lambda: _documents(own), keep_words=True)
    finder.run("special and differing tokens", lambda: probes.tokens(a, b, files))
    finder.run("built-in probes", probes.built_in, decode=True)
    finder.run("sample corpus", lambda: _documents(own if own.is_sample else as_corpus(None)))
    # A difference that nothing has shown yet deserves a harder look.
    areas = {difference.area for difference in files.differences}
    if areas & {"pipeline", "decoding"} and not finder.found_split:
        finder.run("the settings that differ", lambda: probes.settings(a, b), decode=True)
    if "pipeline" in areas:
        for what, inputs in {
            "the merges or scores that differ": lambda: probes.changed_rules(a, b),
            "every Unicode character": probes.characters,
            "every token's text": lambda: probes.vocabulary(a),
        }.items():
            if not finder.found_split:
                finder.run(what, inputs)
    notes = [] if own.is_sample else own.report.notes(groups=False)
    examples = finder.examples()
    findings = conversion(a, b, files, examples)
    return Diff(a.name, b.name, files, examples, finder.checked, notes, findings)


def _documents(corpus: Corpus) -> Iterator[Input]:
    for document in corpus.documents():
        yield from _stretches(Input(document.text, document.file, document.line))


def _stretches(whole: Input) -> Iterator[Input]:
    for start in range(0, max(len(whole.text) - _OVERLAP, 1), _LONGEST_INPUT - _OVERLAP):
        yield whole._replace(text=whole.text[start : start + _LONGEST_INPUT])
