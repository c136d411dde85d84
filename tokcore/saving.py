"""Writing a file that others may be reading."""

from pathlib import Path
from tempfile import NamedTemporaryFile


def replace_text(path: Path, text: str, mode: int) -> None:
    """A reader sees the old file or the new, never a part. A failure leaves nothing behind."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile("wb", dir=path.parent, prefix=".draft-", delete=False) as file:
        draft = Path(file.name)
        try:
            with file:
                file.write(text.encode())
            draft.chmod(mode)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
