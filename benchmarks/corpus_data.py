"""Gather real prose and code for `benchmarks.corpus` from Debian 12's packages.

    python -m benchmarks.corpus_data FOLDER

It downloads about 400 MB with `apt-get download`, installs nothing and writes 2.5 GB. No file's
text is used twice in one output, since caches would flatter repeated text.
"""

import argparse
import gzip
import hashlib
import json
import re
import subprocess
import tarfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

MB = 1_000_000
# Each package, and the files to take from it.
PROSE = {
    "dict-gcide": r"\.dict\.dz$",
    "dict-wn": r"\.dict\.dz$",
    "dict-foldoc": r"\.dict\.dz$",
    "linux-doc-6.1": r"_sources/.*\.txt$",
    "python3.11-doc": r"_sources/.*\.txt$",
    "perl-doc": r"\.pod$",
}
CODE = {
    "golang-1.19-src": r"(?<!_test)\.go$",
    "rust-src": r"\.rs$",
    "linux-source-6.1": r"\.c$",
}
CODE_MB_EACH = 35
LARGE = ("linux-source-6.1", "gcc-12-source", "libboost1.74-dev", "rust-src", "golang-1.19-src")
LARGE_MB = (200, 2000)
PARAGRAPHS = 50  # to a document, for the dictionaries, each of which is one file


def texts(folder: Path, package: str, pattern: str) -> Iterator[str]:
    if not any(folder.glob(f"{package}_*.deb")):
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
    command = ["dpkg-deb", "--fsys-tarfile", str(next(folder.glob(f"{package}_*.deb")))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        yield from _in_archive(process.stdout, pattern)


def _in_archive(stream: IO[bytes], pattern: str) -> Iterator[str]:
    with tarfile.open(fileobj=stream, mode="r|*") as archive:
        for member in archive:
            file = archive.extractfile(member) if member.isfile() else None
            if file and member.name.endswith(".tar.xz"):
                yield from _in_archive(file, pattern)
            elif file and re.search(pattern, member.name):
                data = file.read()
                if member.name.endswith(".dz"):
                    parts = gzip.decompress(data).decode(errors="ignore").split("\n\n")
                    for start in range(0, len(parts), PARAGRAPHS):
                        yield "\n\n".join(parts[start : start + PARAGRAPHS])
                elif b"\0" not in data and data.strip():
                    yield data.decode(errors="ignore")


def distinct(documents: Iterable[str], megabytes: float = float("inf")) -> Iterator[str]:
    seen, size = set(), 0
    for text in documents:
        data = text.encode()
        if (digest := hashlib.sha256(data).digest()) not in seen:
            seen.add(digest)
            yield text
            if (size := size + len(data)) >= megabytes * MB:
                return


def write_records(path: Path, documents: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for text in distinct(documents):
            print(json.dumps({"text": text}, ensure_ascii=False), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    packages = folder / "packages"
    packages.mkdir(parents=True, exist_ok=True)
    prose = (texts(packages, *source) for source in PROSE.items())
    write_records(folder / "prose.jsonl", chain.from_iterable(prose))
    code = (distinct(texts(packages, *source), CODE_MB_EACH) for source in CODE.items())
    write_records(folder / "code.jsonl", chain.from_iterable(code))
    for megabytes in LARGE_MB:
        everything = chain.from_iterable(texts(packages, package, "") for package in LARGE)
        with (folder / f"large-{megabytes}.txt").open("w", encoding="utf-8", newline="") as file:
            file.writelines(distinct(everything, megabytes))
    for path in sorted(folder.glob("*.*")):
        print(f"{path.name}: {path.stat().st_size / MB:,.0f} MB")


if __name__ == "__main__":
    main()
