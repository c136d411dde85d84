"""What readers hand to counting: a stream of batches, a few megabytes each at most."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Batch:
    """Documents from one file. None is empty or null, and all are valid Unicode."""

    texts: pa.LargeStringArray
    groups: pa.Array  # each document's group: strings, plain or dictionary-encoded
    file: str  # as shown to the user
    lines: NDArray[np.int64]  # the line or row on which each starts; 0 for a whole file
    # The last text stops at an arbitrary character, and the next batch's first text goes on with
    # it. Counting finds places where such a document can be cut without changing its ids.
    continues: bool = False
    uploaded: bool = False  # so what is held or encoded in one piece is limited
