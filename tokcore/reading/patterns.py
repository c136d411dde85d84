"""Which files are meant: globs, and the rules of `.gitignore` files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple


def within(parts: Sequence[str], glob: Sequence[str]) -> bool:
    """Return whether the glob matches a path, or a folder above it. Both come split at slashes."""
    reached = {0}  # how many of the parts the glob so far can stand for
    for step in glob:
        if step == "**":
            reached = set(range(min(reached, default=len(parts)), len(parts)))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], step)}
    return bool(reached)


def is_excluded(name: str, folder: str, globs: Sequence[str]) -> bool:
    """Return whether a glob leaves out this file or folder, which was found in `folder`.

    A glob with no slash inside it matches at any depth. Any other starts at the folder, or is
    written as the file's own path is.
    """
    inside = _parts(name)[len(_parts(folder)) :]
    for glob in globs:
        if "/" not in glob.rstrip("/"):
            if within(inside, ["**", *_parts(glob)]):
                return True
        elif within(inside, _parts(glob)) or within(_parts(name), _parts(glob)):
            return True
    return False


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


class IgnoreRule(NamedTuple):
    """One line of a `.gitignore` file."""

    start: int  # where, in a path, the part below that file's folder starts
    pattern: re.Pattern[str]
    ignores: bool  # or else it is a line with `!`


def ignore_rules(file: str) -> list[IgnoreRule]:
    """Return the rules of a `.gitignore` file, last first. Like git, it passes over a bad line."""
    from pathspec import GitIgnoreSpec  # here, because most paths have no such file

    rules, start = [], len(file) - len(".gitignore")
    for line in Path(file).read_text("utf-8-sig", "surrogateescape").split("\n"):
        # pathspec takes `a/**` for the folder `a` too, which would leave nothing for a `!` line.
        spelled_out = re.sub(r"/\*\*(/?) *$", r"/**/*\1", line)
        with suppress(ValueError, re.error):
            for found in GitIgnoreSpec.from_lines([spelled_out]).patterns:
                if found.include is not None and found.regex is not None:
                    # Without the end, it would also match all that is below a folder.
                    pattern = re.compile(found.regex.pattern + "$")
                    rules.append(IgnoreRule(start, pattern, found.include))
    return rules[::-1]


def is_ignored(path: str, is_folder: bool, rules: Sequence[IgnoreRule]) -> bool:
    """Return what the first rule that matches says, of a path whose folders are not ignored."""
    path = f"{path}/" if is_folder else path
    return next((rule.ignores for rule in rules if rule.pattern.search(path[rule.start :])), False)
