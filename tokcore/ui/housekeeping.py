"""Sets how much Streamlit keeps for a visitor, and for how long.

Streamlit has no setting for either, so this is the one file that reaches into its runtime.
"""

import gc
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st
from starlette.exceptions import HTTPException
from streamlit.elements import vega_charts
from streamlit.runtime import Runtime
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFileRec

from tokcore import limits, settings

# Altair's settings are global, and Streamlit changes them under this lock to draw anyone's chart.
ALTAIR_LOCK = vega_charts._altair_globals_lock

_SWEEP_SECONDS = 10
_DOWNLOAD_GRACE_SECONDS = 10
# Past the limit itself a page says so in words; this stops the bytes from piling up meanwhile.
_UPLOAD_SLACK = 1.5


def keep(page: str) -> None:
    context = get_script_run_ctx()
    if context is None or not isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        return
    _bound_uploads(context.uploaded_file_mgr)
    # Streamlit's app tests stand a mock in for the runtime, which passes `isinstance`.
    if Runtime.exists() and type(runtime := Runtime.instance()) is Runtime:
        _spare_downloads(runtime.media_file_mgr)
        _start_sweeping(runtime)
    # A page's upload boxes come back empty, but Streamlit would keep their files.
    if st.session_state.setdefault("last_page", page) != page:
        st.session_state.last_page = page
        context.uploaded_file_mgr.remove_session_files(context.session_id)


def is_whole_page_run() -> bool:
    """Rather than a fragment's. Streamlit does not tell a callback which it is part of."""
    context = get_script_run_ctx()
    return context is None or not context.fragment_ids_this_run


@cache
def _bound_uploads(manager: MemoryUploadedFileManager) -> None:
    """Streamlit limits each file, but not how many there are."""
    store = manager.add_file

    def add_file(session_id: str, file: UploadedFileRec) -> None:
        held = [file, *manager.file_storage.get(session_id, {}).values()]
        room = limits.UPLOAD_MB.value * limits.MB * _UPLOAD_SLACK
        if not settings.uploads_allowed() or sum(len(one.data) for one in held) > room:
            raise HTTPException(413, "Past this server's limit on a visitor's uploads.")
        store(session_id, file)

    manager.add_file = add_file  # type: ignore[method-assign]


@cache
def _spare_downloads(manager: MediaFileManager) -> None:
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

    for method in ("_drop_deferred_id", "_delete_file"):
        setattr(manager, method, patient(getattr(manager, method)))


@cache
def _start_sweeping(runtime: Runtime) -> None:
    """Left alone, an expired session keeps its files and text for as long as the server idles."""
    loop = runtime._get_async_objs().eventloop
    sessions: Any = runtime._session_mgr

    def sweep(before: dict[str, AppSession]) -> None:
        with sessions._storage_lock:
            before |= {key: info.session for key, info in sessions._session_storage._cache.expire()}
        now = {info.session.id: info.session for info in sessions.list_sessions()}
        gone = [session for key, session in before.items() if key not in now]
        for session in gone:
            session.shutdown()
            session.session_state.clear()
        runtime.media_file_mgr.remove_orphaned_files()
        if gone:
            gc.collect()
        loop.call_later(_SWEEP_SECONDS, sweep, now)

    loop.call_soon_threadsafe(sweep, {})
