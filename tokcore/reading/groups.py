"""The names of groups, from files or from a column."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tokcore import limits
from tokcore.ragged import from_strings, to_arrow
from tokcore.reading.columns import plain_name
from tokcore.reading.files import split_name
from tokcore.reading.options import BY_FILE
from tokcore.reading.report import ReadingReport
from tokcore.wording import option

EVERYTHING = "all"
NO_VALUE = "(no value)"
MOST_FILE_GROUPS = 250  # unless the user asks for groups by file
_ARROW_SHARD = re.compile(r"(/data)?-\d{5}-of-\d{5}(?=\.arrow$)")  # as `datasets` names them


def file_groups(files: Sequence[str], asked: bool) -> tuple[list[str], list[str]]:
    """Return each file's group, and notes. A group is a stem, or more of the path if need be."""
    wholes = [name if asked else _ARROW_SHARD.sub("", name) for name in files]
    names = list(dict.fromkeys(wholes))
    if len(names) > MOST_FILE_GROUPS and not asked:
        return [EVERYTHING] * len(files), [
            f"With over {MOST_FILE_GROUPS} files, all are one group unless you choose groups "
            "by file" + option("group_by", BY_FILE) + "."
        ]
    shared = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071 (cut at a slash)
    groups = stems = [split_name(name)[0].rpartition("/")[2] for name in names]
    for longer in (lambda name: split_name(name[shared:])[0], lambda name: name[shared:]):
        uses = Counter(groups)
        groups = [g if uses[g] == 1 else longer(n) for g, n in zip(groups, names, strict=True)]
    notes = (
        [] if groups == stems else ["Files that share a name are grouped by more of their paths."]
    )
    group_of = dict(zip(names, groups, strict=True))
    return [unicodedata.normalize("NFC", group_of[whole]) for whole in wholes], notes


def one_group(name: str, rows: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(
        to_arrow(np.zeros(rows, np.int32)), from_strings([name]), safe=False
    )


class GroupLabels:
    """A column's values as groups. Outer spaces, and how an accent is stored, make no new one."""

    def __init__(self, report: ReadingReport) -> None:
        self._report = report
        self._seen: set[str] = set()
        self._spellings: dict[str, str] = {}

    def groups(self, cells: pa.Array) -> pa.DictionaryArray:
        coded = cells.dictionary_encode(null_encoding="encode")
        given = coded.dictionary.to_pylist()
        labels = [unicodedata.normalize("NFC", cell or "").strip() or NO_VALUE for cell in given]
        for label in labels:
            if label not in self._seen:
                self._add(label)
        return (
            coded if labels == given else pa.array(labels).dictionary_encode().take(coded.indices)
        )

    def _add(self, label: str) -> None:
        self._seen.add(label)
        advice = "Group by a column with fewer values, such as the language."
        limits.GROUPS.check(len(self._seen), "The group column", advice)
        first = self._spellings.setdefault(plain_name(label).rstrip("."), label)
        if first != label:
            self._report.remark(
                "Groups that are spelled almost alike were kept apart", f"{first} and {label}"
            )
