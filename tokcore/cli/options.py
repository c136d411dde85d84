"""Options that several commands share, and the input that they name."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tokcore.backends.base import Tokenizer
from tokcore.cli.output import note, problem
from tokcore.errors import TokcoreError
from tokcore.loading import loaders
from tokcore.loading.catalogue import default_tokenizers
from tokcore.loading.names import is_path
from tokcore.saving import StrPath
from tokcore.text import clean, surrogate_note

if TYPE_CHECKING:
    from tokcore.reading import Corpus

T = TypeVar("T")
FINDING = ("--exclude", "--no-ignore")


def add_tokenizer(parser: ArgumentParser, many: bool = False, optional: bool = False) -> None:
    meaning = "a name from `tokcore list`, a hub repo or a path"
    if many:
        meaning += "; repeats (default: the embedded tokenizers)"
    elif optional:
        meaning += " (default: the first embedded tokenizer)"
    required = not (many or optional)
    parser.add_argument(
        "-t", "--tokenizer", action="append", required=required, metavar="NAME", help=meaning
    )


def add_text(parser: ArgumentParser, metavar: str = "TEXT", many_files: bool = False) -> None:
    parser.add_argument("text", nargs="?", metavar=metavar, help="default: standard input")
    parser.add_argument(
        "-f",
        "--file",
        action="append" if many_files else "store",
        metavar="PATH",
        help="a file, folder or glob; repeats"
        if many_files
        else f"read {metavar} from a UTF-8 file",
    )


def add_finding(parser: ArgumentParser) -> None:
    folders = parser.add_argument_group("folders")
    folders.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave out files or folders, such as tests or '*.lock'; repeats",
    )
    folders.add_argument(
        "--no-ignore",
        dest="ignore",
        action="store_false",
        help="also read what a folder's .gitignore files exclude",
    )


def add_switches(parser: ArgumentParser) -> None:
    parser.add_argument("--add-special", action="store_true", help="add BOS, EOS or CLS tokens")
    parser.add_argument(
        "--no-parse-special",
        dest="parse_special",
        action="store_false",
        help="read a typed <|endoftext|> as ordinary text",
    )


def add_format(parser: ArgumentParser, extra: Sequence[str] = ()) -> None:
    parser.add_argument("--format", choices=["table", "json", "csv", *extra], default="table")


def load_all(*names: str) -> list[Tokenizer]:
    """Load tokenizers and print their notes, or raise if any one fails."""
    return [_noted(loader()) for loader in loaders(names)]


def _noted(tokenizer: Tokenizer) -> Tokenizer:
    for message in tokenizer.info.notes:
        note(f"{tokenizer.name}: {message}")
    return tokenizer


def names(args: Namespace) -> list[str]:
    """Return the names that were given, or else the default one, which a note then names."""
    if args.tokenizer:
        return list(args.tokenizer)
    name = default_tokenizers()[0]
    note(f"These are {name}'s tokens. Choose another tokenizer with -t.")
    return [name]


def one_tokenizer(args: Namespace) -> Tokenizer:
    if len(chosen := names(args)) > 1:
        raise TokcoreError("This command takes one -t. For several, use `tokcore compare`.")
    return load_all(*chosen)[0]


def tokenizers(args: Namespace) -> tuple[list[Tokenizer], int]:
    """Return those that load, and the exit status: 2 if one failed, though the rest carry on."""
    loaded, failures = [], []
    for loader in loaders(dict.fromkeys(args.tokenizer or default_tokenizers())):
        try:
            loaded.append(_noted(loader()))
        except TokcoreError as error:
            failures.append(error)
    for failure in failures if loaded else failures[:-1]:
        problem(str(failure))
    if not loaded:
        raise failures[-1]
    return loaded, 2 if failures else 0


def paths_read(args: Namespace, loaded: Sequence[Tokenizer], corpus: "Corpus") -> list[StrPath]:
    """Return the files and folders that a command reads, which its output must not replace."""
    paths: list[StrPath] = [*corpus.paths_read, *filter(is_path, args.tokenizer or ())]
    paths += [path for tokenizer in loaded for path in tokenizer.info.paths]
    paths += filter(None, map(vars(args).get, ("template", "add_file")))
    return ["/dev/stdin" if path == "-" else path for path in paths]


def text(args: Namespace) -> str:
    """Return the text exactly as given: line ends and a byte-order mark stay."""
    if args.text is None:
        return read_text(args.file or "-")
    if args.file:
        raise TokcoreError("There is both an argument and --file. Give one of them.")
    if args.text not in args.literal:
        _refuse_path(args.text)
    cleaned, replaced = clean(args.text)
    if replaced:
        note(surrogate_note(replaced))
    return cleaned


def _refuse_path(text: str) -> None:
    """Raise for a file's name, whose tokens would pass for the file's. `.` and `/` are text."""
    if not text.strip("./") or not os.path.exists(text):  # noqa: PTH110 (Path's can raise)
        return
    name = shlex.quote(text)
    if os.path.isdir(text):
        found = f"{name} is a folder. To count its files, use `tokcore count -f {name}`"
    else:
        found = f"{name} is a file. To read it, use -f {name}"
    raise TokcoreError(f"{found}; for the name itself as text, put it last, after --.")


def by_name(settings: Iterable[tuple[str, T]], option: str) -> dict[str, T]:
    """Return the values of a repeating NAME=VALUE option, none of which may replace another."""
    found: dict[str, T] = {}
    for name, value in settings:
        if name in found and found[name] != value:
            subject = f" for {name}" if name else ""
            raise TokcoreError(f"{option} is given twice{subject}. Keep one.")
        found[name] = value
    return found


def read_bytes(path: str) -> bytes:
    """Return a file's bytes, or those of standard input for `-`."""
    if path == "-" and sys.stdin.isatty():
        note("Reading standard input; end it with Ctrl-D.")
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise TokcoreError(
            f"{_place(path)} cannot be read: {error.strerror}. Check the path."
        ) from None


def read_text(path: str) -> str:
    """Return a UTF-8 file's text, or that of standard input for `-`."""
    try:
        return read_bytes(path).decode()
    except UnicodeDecodeError as error:
        raise TokcoreError(
            f"{_place(path)} is not UTF-8 text (at byte {error.start:,}). Save it as UTF-8, "
            "or count it with `tokcore count -f FILE`, which reads other encodings."
        ) from None


def _place(path: str) -> str:
    return "Standard input" if path == "-" else path


def read_template(path: str) -> str:
    """Return a template without a byte-order mark, which would be a token of every prompt."""
    return read_text(path).removeprefix("\ufeff")
