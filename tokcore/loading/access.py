"""What a caller may read."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tokcore import settings
from tokcore.errors import LoadError


@dataclass(frozen=True)
class Access:
    """A trusted caller may name any path and use the saved hub login. A stranger may not."""

    trusted: bool
    hub_token: str | None = field(default=None, repr=False)

    def path(self, typed: str | Path) -> Path:
        """Where a typed path leads. A stranger's must lie in one of the operator's data folders.

        The refusal is the same whether or not the path exists.
        """
        if "\0" in str(typed):
            raise LoadError("A path cannot hold a NUL character. Type it again.", "not-found")
        if self.trusted:
            return Path(os.path.expanduser(typed))  # noqa: PTH111 (Path's raises on ~nobody)
        folders = settings.data_folders()
        real = [Path(os.path.realpath(folder / typed)) for folder in folders]
        inside = [path for path in real if any(map(path.is_relative_to, folders))]
        if not inside:
            raise LoadError(
                f"This server reads only the folders that its operator shares ({settings.DATA}). "
                "Upload the files instead.",
                "forbidden",
            )
        return next(filter(os.path.exists, inside), inside[0])


TRUSTED = Access(trusted=True)
