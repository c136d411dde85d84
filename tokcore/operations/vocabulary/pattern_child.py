"""A script that runs one regular expression, and writes one byte for each text: 1 if it matches."""

import pickle
import sys

import regex

_MEMORY = 256 * 2**20


def main() -> int:
    pattern, ignore_case, texts, seconds = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":  # elsewhere, only the parent's timeout bounds it
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds + 1, seconds + 1))  # if the parent dies
    try:
        search = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0).search
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as mistake:
        sys.stdout.buffer.write(str(mistake).encode())
        return 1
    sys.stdout.buffer.write(bytes(map(bool, map(search, texts))))
    return 0


if __name__ == "__main__":
    sys.exit(main())
