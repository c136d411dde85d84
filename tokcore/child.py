"""Starting one of tokcore's modules as a child process."""

import os
import subprocess
import sys
from pathlib import Path

# What Python needs in order to start. The server's secrets are none of a child's business.
_INHERITED = ("PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "LD_LIBRARY_PATH", "TOKCORE_LIMIT")


def start(module: str, **variables: str) -> "subprocess.Popen[bytes]":
    """It talks over standard input and output. A panic could quote a text, so no stderr."""
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    path = os.pathsep.join([str(Path(__file__).parents[1]), *filter(None, sys.path)])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**inherited, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", **variables},
    )
