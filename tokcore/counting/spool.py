"""Rows that are set aside until they are wanted, in little memory however many they are."""

import threading
import weakref
from collections.abc import Iterator, Mapping
from tempfile import SpooledTemporaryFile

import pyarrow as pa

from tokcore.errors import library_errors

_IN_MEMORY = 1_000_000  # bytes, compressed; past them, a temporary file with no name has it all


class Spool:
    """Tables that can be read again and again, by any thread, in the order in which they came."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY, prefix="tokcore-")  # noqa: SIM115
        self._ends = [0]
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, columns: Mapping[str, pa.Array]) -> None:
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        packed = pa.BufferOutputStream()
        with pa.ipc.new_stream(packed, batch.schema, options=options) as writer:
            writer.write(batch)
        with self._lock, library_errors("Rows cannot be set aside", "Free some space in TMPDIR."):
            self._file.seek(self._ends[-1])
            self._file.write(packed.getvalue())
            self._ends.append(self._file.tell())

    def __iter__(self) -> Iterator[pa.Table]:
        for start, end in zip(self._ends, self._ends[1:], strict=False):
            with self._lock:
                self._file.seek(start)
                data = self._file.read(end - start)
            yield pa.ipc.open_stream(data).read_all()
