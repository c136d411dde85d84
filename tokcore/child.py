"""Starting one of tokcore's modules or scripts as a child process."""

import os
import subprocess
import sys
from pathlib import Path

# What Python needs in order to start, and to tell the local time. The server's secrets are none
# of a child's business.
_INHERITED = {"PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "TZ"}


def start(target: str | Path, **variables: str) -> "subprocess.Popen[bytes]":
    """It talks over standard input and output. A panic could quote a text, so no stderr.

    `target` is a module's name, or the path of a script that imports nothing of tokcore's. A
    script starts sooner: it runs neither its package nor the site's settings.
    """
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.startswith("TOKCORE_LIMIT_")
    }
    # Once installed, tokcore's folder holds every package, and none may hide a standard one.
    folders = [*map(Path, filter(None, sys.path))]
    if (home := Path(__file__).parents[1]) not in folders:
        folders.insert(0, home)
    path = os.pathsep.join(str(folder.absolute()) for folder in folders)
    arguments = ["-m", target] if isinstance(target, str) else ["-S", "-B", str(target)]
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=None if isinstance(target, str) else target.anchor,
        env={**inherited, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", **variables},
    )
