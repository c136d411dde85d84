"""A real Ray cluster on loopback."""

import os
import signal
import socket

import pytest

from tests.counting.support import batch, everything, generated, load, streamed
from tests.support.tokenizers import BERT, GPT2
from tokcore.counting.count import count
from tokcore.errors import TokcoreError

ray = pytest.importorskip("ray", reason="needs the extra `ray`")


@pytest.mark.slow
@pytest.mark.parametrize("killing", [False, True], ids=["undisturbed", "a worker is killed"])
def test_a_cluster_gives_the_single_process_result(tiny, monkeypatch, killing):
    from tokcore.counting import cluster

    lines = generated(1_000)
    batches = [batch(lines[n : n + 50], [str(n % 3)] * 50) for n in range(0, 1_000, 50)]
    batches += streamed(" ".join(lines), 999)
    tokenizers = [load(name) for name in ("llama-3", "mixtral-8x7b", BERT)]
    submit, jobs, pids = cluster.Cluster.submit, [], []

    def watched(self, job):
        jobs.append(job)
        if len(jobs) in (8, 16):
            node = ray._private.worker._global_node
            assert node.node_ip_address == "127.0.0.1"
            assert "dashboard" not in node.all_processes  # it would ask clouds' metadata hosts
            pids.append(ray.get(self._workers[0].__ray_call__.remote(lambda _: os.getpid())))
        if killing and len(jobs) == 8:
            # Stopped first, so that it surely dies with a part in hand.
            os.kill(pids[0], signal.SIGSTOP)
            self._jobs.append((self._workers[0], self._workers[0].count.remote(self._stored, job)))
            os.kill(pids[0], signal.SIGKILL)
        else:
            submit(self, job)

    monkeypatch.setattr(cluster.Cluster, "submit", watched)
    monkeypatch.setattr(cluster, "cores", lambda: 2)
    spread = count(batches, tokenizers, add_special=True, ray="local", rows=True)
    assert len(set(pids)) == 1 + killing
    assert not ray.is_initialized()
    single = count(batches, tokenizers, add_special=True, rows=True)
    assert everything(spread) == everything(single)
    assert [result.engine for result in spread] == [result.engine for result in single]


def test_a_bad_address_is_refused():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "no-port"):
            with pytest.raises(TokcoreError, match="Check the address"):
                count([batch(["a"])], [load(GPT2)], ray=address)
