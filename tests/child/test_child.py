"""Child processes, run once or kept warm."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from tests.support.data import ROOT
from tokcore import LimitError, TokcoreError
from tokcore.child import Child, ChildEndedError, children
from tokcore.child.pool import Pool

OBEDIENT = Path(__file__).with_name("obedient.py")
ENDLESS = "sum(range(10**15))"  # in native code, which lets no signal handler or thread run
start = partial(Child, OBEDIENT)
linux = pytest.mark.skipif(sys.platform != "linux", reason="it holds on Linux only")


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_requests_and_replies_stream_in_order():
    texts = [str(n) * 200_000 for n in range(10)]  # each is more than a pipe holds
    with start() as child:
        for text in texts:
            child.send(repr(text))
        assert [child.receive() for _ in texts] == texts
        child.send("[reply(1), print('noise', flush=True), reply(2), 3][-1]")
        assert [child.receive() for _ in range(3)] == [1, 2, 3]
    assert not child.alive


def test_only_a_trusted_childs_replies_are_unpickled():
    with Child("tests.child.obedient", trusted=True) as child:
        assert child.ask("range(3)") == range(3)
    forged = "module('os').write(3, module('pickle').dumps(range(3)) + b'\\n')"
    with start() as child, pytest.raises(ChildEndedError):
        child.ask(forged)


def test_it_inherits_limits_but_no_secrets(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    monkeypatch.setenv("TOKCORE_LIMIT_GROUPS", "7")
    with start(variables={"GIVEN": "yes"}) as child:
        seen = child.ask("dict(module('os').environ)")
    assert "HF_TOKEN" not in seen
    assert (seen["TOKCORE_LIMIT_GROUPS"], seen["GIVEN"]) == ("7", "yes")


def test_a_wait_can_time_out_and_another_thread_can_cancel():
    child = start()
    with pytest.raises(TimeoutError):
        child.ask(ENDLESS, 0.05)
    assert child in children()
    threading.Timer(0.05, child.stop).start()
    for _ in range(2):
        with pytest.raises(ChildEndedError):
            child.receive()
    assert child not in children() and child.resident_bytes() == 0


@linux
def test_memory_is_measured_and_limited():
    with start(memory_bytes=100_000_000) as child:
        child.ask("setattr(reply, 'held', b'x' * 50_000_000)")
        assert 50_000_000 < child.resident_bytes() < 100_000_000
        with pytest.raises(ChildEndedError, match="memory"):
            child.ask("len(b'x' * 50_000_000)")


@linux
def test_a_child_run_by_path_writes_no_file(tmp_path):
    file = tmp_path / "file"
    with start() as child, pytest.raises(ChildEndedError):
        child.ask(f"open({str(file)!r}, 'wb', 0).write(b'x')")
    assert not file.read_bytes()


@linux
def test_a_background_child_gives_way():
    with start(background=True) as child:
        assert child.ask("module('os').nice(0)") == min(os.nice(0) + 10, 19)
        assert Path(f"/proc/{child.pid}/oom_score_adj").read_text() == "1000\n"


def test_a_failed_start_is_a_clear_error(monkeypatch):
    with Child("tokcore.absent") as child, pytest.raises(TokcoreError, match="did not start"):
        child.ask("1")
    monkeypatch.setattr(sys, "executable", "/absent/python")
    with pytest.raises(TokcoreError, match="could not start"):
        start()


def test_a_child_outlives_the_thread_that_asked_for_it():
    def started():
        child = start()
        child.wait_until_ready()
        return child

    with ThreadPoolExecutor(1) as thread:
        child = thread.submit(started).result()
    with child:
        assert child.ask("module('time').sleep(0.05) or 1") == 1


@linux
def test_a_busy_child_dies_with_its_parent():
    code = (
        "import os, pathlib; from tokcore.child import Child;"
        f"child = Child(pathlib.Path({str(OBEDIENT)!r})); child.ask('reply(1) or {ENDLESS}');"
        "print(child.pid, flush=True); os.kill(os.getpid(), 9)"
    )
    pid = int(subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=ROOT).stdout)

    def ended():
        try:
            return "zombie" in Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return True

    if not soon(ended):
        os.kill(pid, 9)
        pytest.fail("The child lived on.")


def borrowed(pool, key):
    with pool.borrow(key, start, 0) as child:
        assert child.ask("1") == 1
    return child


def test_a_pool_keeps_the_latest_children_for_their_own_keys():
    pool = Pool("sums", at_once=1, kept=2)
    a, b, a_again, c = (borrowed(pool, key) for key in "abac")
    assert a is a_again and len({a, b, c}) == 3
    assert [child.alive for child in (a, b, c)] == [True, False, True]
    a.stop()
    assert borrowed(pool, "a") is not a


def test_a_spare_serves_the_next_new_key():
    pool, before = Pool("sums", at_once=1, kept=2), set(children())
    pool.warm(start)
    pool.warm(start)
    (spare,) = set(children()) - before
    assert borrowed(pool, "a") is spare is not borrowed(pool, "b")


def test_a_full_pool_says_so_and_a_child_that_owes_a_reply_is_not_kept():
    pool = Pool("sums", at_once=1, kept=1)
    with pool.borrow("a", start, 0) as child:
        child.send("2")
        with pytest.raises(LimitError, match="busy with other sums"):
            borrowed(pool, "b")
    assert not child.alive and borrowed(pool, "a") is not child


def test_idle_children_are_released():
    pool = Pool("sums", at_once=1, kept=2, idle_seconds=0.2)
    kept = [borrowed(pool, key) for key in "ab"]
    assert soon(lambda: not any(child.alive for child in kept))


@linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_starts_children_of_its_own():
    pool = Pool("sums", at_once=1, kept=1)
    ours = borrowed(pool, "a")

    def in_fork():
        assert not children() and borrowed(pool, "a").pid != ours.pid

    fork = multiprocessing.get_context("fork").Process(target=in_fork)
    fork.start()
    fork.join(60)
    assert fork.exitcode == 0 and borrowed(pool, "a") is ours
