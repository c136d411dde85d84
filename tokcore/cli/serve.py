"""Open the dashboard.

By default it is for you alone: you may name any path and use your hub login. With --shared,
every visitor is a stranger, and authentication is your proxy's job. It listens on loopback,
unless --shared comes with an address.

examples:
  tokcore serve
  tokcore serve --shared --port 8080 --data /srv/corpora
"""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tokcore import limits, settings
from tokcore.cli.parser import refuse
from tokcore.errors import TokcoreError
from tokcore.loading.catalogue import catalogue

_ADDRESS = "STREAMLIT_SERVER_ADDRESS"
_LOOPBACK = "127.0.0.1"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free one")
    parser.add_argument("--shared", action="store_true", help="serve other people")
    parser.add_argument(
        "--address",
        metavar="HOST",
        help=f"where --shared listens (default: ${_ADDRESS}, or else {_LOOPBACK})",
    )
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        metavar="DIR",
        help="a folder that every visitor may read; repeats",
    )


def run(args: Namespace) -> None:
    if args.port is not None and not 0 < args.port < 65_536:
        raise TokcoreError(f"There is no port {args.port}. Choose one from 1 to 65535.")
    if args.shared:
        address = args.address or os.environ.get(_ADDRESS) or _LOOPBACK
    else:
        refuse(args, ["--address"], "without --shared, since the server is then for you alone")
        address = _LOOPBACK
    folders = [*settings.data_folders(), *(Path(folder).resolve() for folder in args.data)]
    for folder in folders:
        if not folder.is_dir():
            raise TokcoreError(f"The data folder {folder} does not exist. Check the path.")
    catalogue()  # a fault in the operator's file shows here, not to the first visitor
    os.environ[settings.DATA] = os.pathsep.join(map(str, folders))
    os.environ[settings.PERSONAL_SERVER] = "0" if args.shared else "1"
    flags = [f"--server.address={address}", f"--server.maxUploadSize={limits.UPLOAD_MB.value}"]
    if address != _LOOPBACK:
        # For its welcome message, Streamlit may ask another host for the server's public address.
        flags.append("--logger.hideWelcomeMessage=true")
    if args.port is not None:
        flags.append(f"--server.port={args.port}")

    from streamlit.web.cli import main as streamlit

    streamlit(["run", str(_entry_script()), *flags], prog_name="streamlit")


def _entry_script() -> Path:
    """Return the checkout's script, or the copy inside an installed package."""
    package = Path(__file__).parents[1]
    packaged = package / "_app" / "streamlit_app.py"
    return packaged if packaged.exists() else package.parent / "streamlit_app.py"
