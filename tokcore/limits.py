"""Every limit. The operator sets one through the variable `TOKCORE_LIMIT_<NAME>`."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tokcore.errors import LimitError, TokcoreError

MB = 1_000_000


@dataclass(frozen=True)
class Limit:
    name: str
    default: int
    unit: str

    @property
    def variable(self) -> str:
        return f"TOKCORE_LIMIT_{self.name}"

    @property
    def value(self) -> int:
        setting = os.environ.get(self.variable, str(self.default)).strip()
        if not setting.isdecimal() or int(setting) == 0:
            raise TokcoreError(
                f"{self.variable} is {setting!r}. Set it to a whole number of {self.unit} above 0."
            )
        return int(setting)

    def error(self, subject: str, advice: str) -> LimitError:
        return LimitError(
            f"{subject} is past the limit of {self.value:,} {self.unit}. "
            + advice
            + f" The operator can raise {self.variable}."
        )

    def check(self, amount: float, subject: str, advice: str) -> None:
        """Raise if `amount`, in this limit's unit, is past it."""
        if amount > self.value:
            raise self.error(subject, advice)


def _memory() -> int:
    """Return the bytes of memory that this machine, or this container, has."""
    sizes = []
    with suppress(AttributeError, ValueError):  # not on Windows
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # absent, or "max"
            sizes.append(int(Path("/sys/fs/cgroup", file).read_text()))
    return min(sizes, default=8_000 * MB)


EDITOR_CHARACTERS = Limit("EDITOR_CHARACTERS", 1_000_000, "characters")
TOKENIZERS = Limit("TOKENIZERS", 12, "tokenizers")
TOKENIZER_MB = Limit("TOKENIZER_MB", 100, "MB")
TOKENIZER_MEMORY_MB = Limit("TOKENIZER_MEMORY_MB", 1_000, "MB")
TOKENIZER_SECONDS = Limit("TOKENIZER_SECONDS", 3, "seconds")
MEMORY_MB = Limit("MEMORY_MB", _memory() // MB, "MB")
CACHE_MB = Limit("CACHE_MB", min(max(450, MEMORY_MB.default // 4), 2_000), "MB")
DOWNLOADS_MB = Limit("DOWNLOADS_MB", 1_000, "MB")
UPLOAD_MB = Limit("UPLOAD_MB", 200, "MB")
UNPACKED_MB = Limit("UNPACKED_MB", 2_000, "MB")
RECORD_MB = Limit("RECORD_MB", 25, "MB")
UNCUT_MB = Limit("UNCUT_MB", 3, "MB")
WORD_CHARACTERS = Limit("WORD_CHARACTERS", 500, "characters")
GROUPS = Limit("GROUPS", 5_000, "groups")
CHAT_FILE_MB = Limit("CHAT_FILE_MB", 20, "MB")
TEMPLATE_SECONDS = Limit("TEMPLATE_SECONDS", 5, "seconds")
TEMPLATE_MEMORY_MB = Limit("TEMPLATE_MEMORY_MB", 512, "MB")
TEMPLATE_OUTPUT_MB = Limit("TEMPLATE_OUTPUT_MB", 10, "MB")
REGEX_SECONDS = Limit("REGEX_SECONDS", 2, "seconds")
NETWORK_SECONDS = Limit("NETWORK_SECONDS", 8, "seconds")
HEAVY_JOBS = Limit("HEAVY_JOBS", 1, "jobs at once")
