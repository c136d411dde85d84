"""The patches to Streamlit's private parts: each fits the installed release, and fails alone."""

import asyncio
import importlib
from unittest.mock import Mock

import pytest
from starlette.exceptions import HTTPException
from streamlit.elements import vega_charts
from streamlit.runtime import Runtime, RuntimeConfig, scriptrunner
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_session_storage import MemorySessionStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.session_manager import SessionInfo
from streamlit.runtime.uploaded_file_manager import UploadedFileRec
from streamlit.testing.v1 import AppTest

from tokcore.ui import housekeeping


@pytest.fixture
def problems(caplog):
    """Returns what the patches have logged."""
    housekeeping._log_once.cache_clear()
    return lambda: [r.getMessage() for r in caplog.records if r.name == housekeeping.__name__]


@pytest.fixture
def loop():
    loop = asyncio.new_event_loop()
    yield loop
    loop.close()


@pytest.fixture
def server(monkeypatch, loop):
    """Streamlit's real runtime, with no web server. A session expires as soon as it is stored."""
    monkeypatch.setattr(Runtime, "_instance", None)
    monkeypatch.setenv("TOKCORE_LIMIT_UPLOAD_MB", "1")
    stores = MemoryMediaFileStorage("/media"), MemoryUploadedFileManager("/upload")
    sessions = MemorySessionStorage(ttl_seconds=0)
    runtime = Runtime(RuntimeConfig("app.py", *stores, session_storage=sessions))
    loop.run_until_complete(runtime.start())
    yield runtime
    runtime.stop()
    loop.run_until_complete(runtime.stopped)


def upload(manager, session, name):
    manager.add_file(session, UploadedFileRec(name, name, "text/plain", bytes(1_000_000)))


def bounds_uploads(server):
    upload(server.uploaded_file_mgr, "me", "first")
    upload(server.uploaded_file_mgr, "you", "first")
    try:
        upload(server.uploaded_file_mgr, "me", "second")
    except HTTPException:
        return True
    return False


def test_uploads_are_bounded_for_each_visitor(server, problems):
    housekeeping.before_page("chat")
    assert bounds_uploads(server) and not problems()


def test_a_download_is_not_kept_past_its_grace(server, monkeypatch):
    housekeeping.before_page("chat")
    manager = server.media_file_mgr
    storage = manager._storage
    manager.execute_deferred(manager.add_deferred(lambda: b"private", "text/csv", "0"))
    manager.clear_session_refs()
    for _ in range(3):
        manager.remove_orphaned_files()
    assert storage._files_by_id and manager._deferred_callables
    monkeypatch.setattr(housekeeping, "_DOWNLOAD_GRACE_SECONDS", -1)
    manager.remove_orphaned_files()
    assert not storage._files_by_id and not manager._deferred_callables


def test_an_expired_session_is_cleared(server, loop):
    session = Mock(id="gone", session_state={"text": "private"})
    server._session_mgr._session_storage.save(SessionInfo(None, session))
    housekeeping.before_page("chat")
    loop.run_until_complete(asyncio.sleep(0))
    assert session.shutdown.called and not session.session_state


def test_uploads_go_when_the_page_changes(problems):
    def script():
        import streamlit as st
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        from tests.core.test_housekeeping import housekeeping, upload

        context = get_script_run_ctx()
        upload(context.uploaded_file_mgr, context.session_id, "file")
        for page in ("chat", "chat", "corpus"):
            housekeeping.before_page(page)
            st.text(len(context.uploaded_file_mgr.get_files(context.session_id, ["file"])))
        st.text(housekeeping.is_whole_page_run())

    app = AppTest.from_function(script, default_timeout=60).run()
    assert [text.value for text in app.text] == ["1", "1", "0", "True"] and not problems()


def test_charts_are_saved_under_streamlits_lock():
    assert housekeeping.altair_lock() is vega_charts._altair_globals_lock


@pytest.mark.parametrize(
    ("owner", "name", "consequence"),
    [
        (MediaFileManager, "_delete_file", "a download"),
        (Runtime, "_get_async_objs", "a closed session"),
        (vega_charts, "_altair_globals_lock", "a chart"),
        (scriptrunner, "get_script_run_ctx", "a click"),
    ],
)
def test_a_patch_that_no_longer_fits_fails_alone(server, problems, owner, name, consequence):
    with pytest.MonkeyPatch.context() as changed:
        changed.delattr(owner, name)
        importlib.reload(housekeeping)
        for _ in range(2):
            housekeeping.before_page("chat")
            with housekeeping.altair_lock():
                housekeeping.is_whole_page_run()
    (problem,) = problems()
    assert name in problem and consequence in problem
    assert bounds_uploads(server)
