"""Sets how much Streamlit keeps for a visitor, and for how long.

Streamlit has no setting for either, so this is the one file that reaches into its private parts.
Any release may move them. So each patch imports what it needs itself, and one that no longer fits
is logged and left out, while the pages and the other patches go on working.
"""

import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

import streamlit as st

from tokcore import limits, settings

if TYPE_CHECKING:
    from streamlit.runtime import Runtime
    from streamlit.runtime.app_session import AppSession
    from streamlit.runtime.uploaded_file_manager import UploadedFileRec

_SWEEP_SECONDS = 10
_DOWNLOAD_GRACE_SECONDS = 10
# Past the limit itself a page says so in words; this stops the bytes from piling up meanwhile.
_UPLOAD_SLACK = 1.5


@contextmanager
def _fails_alone(consequence: str) -> Iterator[None]:
    """Skip the rest of a block, or of a decorated function, that does not fit this Streamlit."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        _log_once(f"Streamlit {st.__version__} has changed ({error}), so {consequence}.")


@cache
def _log_once(problem: str) -> None:
    logging.getLogger(__name__).error("%s Install the version in requirements.txt.", problem)


def before_page(page: str) -> None:
    """Patch the server, the first time, and drop the uploads of a visitor who changed pages."""
    if server := _server():
        _bound_uploads(server)
        _spare_downloads(server)
        _start_sweeping(server)
    if st.session_state.setdefault("last_page", page) != page:
        st.session_state.last_page = page
        _drop_uploads()


def is_whole_page_run() -> bool:
    """Return whether this run is the page's, not a fragment's. Callbacks are not told which."""
    with _fails_alone("a click that comes with an edit can be lost"):
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        context = get_script_run_ctx()
        return context is None or not context.fragment_ids_this_run
    return False


def altair_lock() -> AbstractContextManager[object]:
    """Return the lock under which Streamlit changes Altair's global settings to draw a chart."""
    with _fails_alone("saving a chart can fail while another is drawn"):
        from streamlit.elements.vega_charts import _altair_globals_lock

        return _altair_globals_lock
    return nullcontext()


def _server() -> "Runtime | None":
    with _fails_alone("uploads are not bounded and closed sessions are not cleared"):
        from streamlit.runtime import Runtime

        # Streamlit's app tests stand a mock in for the runtime, which passes `isinstance`.
        if Runtime.exists() and type(server := Runtime.instance()) is Runtime:
            return server
    return None


@_fails_alone("a visitor's uploads stay in memory when they change pages")
def _drop_uploads() -> None:
    """A page's upload boxes come back empty, but Streamlit would keep their files."""
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)


@cache
@_fails_alone("a visitor's uploads can take any amount of memory")
def _bound_uploads(server: "Runtime") -> None:
    """Streamlit limits each file, but not how many there are."""
    from starlette.exceptions import HTTPException

    manager: Any = server.uploaded_file_mgr
    store, stored = manager.add_file, manager.file_storage

    def add_file(session_id: str, file: "UploadedFileRec") -> None:
        held = [file, *stored.get(session_id, {}).values()]
        room = limits.UPLOAD_MB.value * limits.MB * _UPLOAD_SLACK
        if not settings.uploads_allowed() or sum(len(one.data) for one in held) > room:
            raise HTTPException(413, "Past this server's limit on a visitor's uploads.")
        store(session_id, file)

    manager.add_file = add_file


@cache
@_fails_alone("a download can fail on a busy server")
def _spare_downloads(server: "Runtime") -> None:
    """Streamlit would void a click that is on its way.

    It gives a button a new id at each run and drops the old one at once. It also deletes the file
    that a click has made after any two runs, other visitors' included.
    """

    def patient(remove: Callable[[str], None]) -> Callable[[str], None]:
        unused_since: dict[str, float] = {}

        def remove_in_time(file_id: str) -> None:
            now = time.monotonic()
            if now - unused_since.setdefault(file_id, now) > _DOWNLOAD_GRACE_SECONDS:
                del unused_since[file_id]
                remove(file_id)

        return remove_in_time

    manager = server.media_file_mgr
    for method in ("_drop_deferred_id", "_delete_file"):
        setattr(manager, method, patient(getattr(manager, method)))


@cache
@_fails_alone("a closed session's text and files stay in memory while the server idles")
def _start_sweeping(server: "Runtime") -> None:
    """Left alone, an expired session keeps its files and text for as long as the server idles."""
    loop = server._get_async_objs().eventloop
    sessions: Any = server._session_mgr
    lock, expire = sessions._storage_lock, sessions._session_storage._cache.expire

    def sweep(before: dict[str, "AppSession"]) -> None:
        with lock:
            before |= {key: info.session for key, info in expire()}
        now = {info.session.id: info.session for info in sessions.list_sessions()}
        gone = [session for key, session in before.items() if key not in now]
        for session in gone:
            session.shutdown()
            session.session_state.clear()
        server.media_file_mgr.remove_orphaned_files()
        if gone:
            gc.collect()
        loop.call_later(_SWEEP_SECONDS, sweep, now)

    loop.call_soon_threadsafe(sweep, {})
