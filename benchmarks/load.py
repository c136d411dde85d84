"""A team on one server: visitors each edit once a second while another counts a corpus.

    python -m benchmarks.load CORPUS_FOLDER

The typists speak Streamlit's protocol directly, since twenty browsers would take the processors
that the server needs. An edit's time runs from sending it to receiving its count. Needs Linux.
"""

import argparse
import asyncio
import json
import random
import threading
import time
from pathlib import Path
from statistics import quantiles
from typing import Any

from llama_models.llama3.tokenizer import Tokenizer as Reference
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.harness import ROOT, Server, chromium, running, settle

VISITORS = 20
TEXT_CHARACTERS = 2_000
SOAK_EDITS = 10_000
PAUSE_SECONDS = 0.6  # as in the view's editor.js
SAMPLE = "".join(f.read_text("utf-8") for f in sorted(ROOT.glob("tokcore/data/sample/*/*.txt")))


def _sized(data: bytes) -> tuple[Any, bytes]:
    """The JSON at the start of the view's message, and what follows it."""
    end = 4 + int.from_bytes(data[:4], "little")
    return json.loads(data[4:end]), data[end:]


class Typist:
    def __init__(self, socket: ClientConnection, seed: int) -> None:
        self.socket = socket
        self.random = random.Random(seed)
        start = self.random.randrange(len(SAMPLE) - TEXT_CHARACTERS)
        self.text = SAMPLE[start : start + TEXT_CHARACTERS]
        self.view = self.fragment = ""
        self.serial = 0
        self.answers: list[tuple[str, int, float]] = []

    async def open(self) -> None:
        request = BackMsg()
        request.rerun_script.SetInParent()
        await self.socket.send(request.SerializeToString())
        await self._answer()

    async def edit(self, paused: bool = False) -> None:
        """`paused` is what a browser sends when typing stops: it reruns the whole page."""
        if not paused:
            at = self.random.randrange(len(self.text))
            self.text = self.text[:at] + self.random.choice(SAMPLE) + self.text[at + 1 :]
        self.serial += 1
        edit = {"text": self.text, "revision": 0, "serial": self.serial, "paused": paused}
        request = BackMsg()
        request.rerun_script.fragment_id = self.fragment
        request.rerun_script.widget_states.widgets.add(
            id=self.view, json_value=json.dumps({"edit": edit})
        )
        start = time.perf_counter()
        await self.socket.send(request.SerializeToString())
        if not paused:
            self.answers.append((self.text, await self._answer(), time.perf_counter() - start))

    async def _answer(self) -> int:
        while True:
            raw = await asyncio.wait_for(self.socket.recv(decode=False), 120)
            delta = ForwardMsg.FromString(raw).delta
            element = delta.new_element
            if element.HasField("exception") or "Problem" in element.markdown.body:
                raise RuntimeError(f"The page showed an error: {element}")
            if data := element.bidi_component.bytes:
                status, rest = _sized(data)
                self.view, self.fragment = element.bidi_component.id, delta.fragment_id
                if status["serial"] == self.serial:
                    return int(_sized(rest)[0]["counts"]["tokens"])

    async def each_second(self, stop: threading.Event) -> None:
        await asyncio.sleep(self.random.random())
        while not stop.is_set():
            tick = asyncio.create_task(asyncio.sleep(1))
            await self.edit()
            pause = asyncio.create_task(asyncio.sleep(PAUSE_SECONDS))
            await asyncio.wait([tick, pause], return_when=asyncio.FIRST_COMPLETED)
            if not tick.done():
                await self.edit(paused=True)
            await tick

    async def flat_out(self, edits: int) -> None:
        for _ in range(edits):
            await self.edit()

    def take_times(self) -> list[float]:
        """Checks every count so far against Meta's encoder."""
        answers, self.answers = self.answers, []
        for text, count, _ in answers:
            if count != len(Reference.get_instance().encode(text, bos=False, eos=False)):
                raise RuntimeError(f"Wrong count for {text!r}")
        return [seconds for *_, seconds in answers]


def count_corpus(url: str, folder: Path, ready: threading.Event) -> float:
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{url}/corpus")
        settle(page)
        page.get_by_role("radio", name="Files on the server").click()
        page.get_by_role("combobox", name="Files, folders or globs").click()
        page.get_by_role("option", name=str(folder)).click()
        page.keyboard.press("Escape")
        settle(page)
        ready.set()
        start = time.perf_counter()
        page.get_by_role("button", name="Count tokens").click()
        expect(page.get_by_text(" is best, with")).to_be_visible(timeout=1_800_000)
        return time.perf_counter() - start


def report(label: str, typists: list[Typist]) -> None:
    times = [seconds * 1000 for typist in typists for seconds in typist.take_times()]
    cuts = quantiles(times, n=20)
    print(f"{label}: {len(times):,} edits, all right; p50 {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms")


async def measure(server: Server, folder: Path, soak: int) -> None:
    address = f"{server.url.replace('http', 'ws')}/_stcore/stream"
    typists = [
        Typist(await connect(address, max_size=None, max_queue=None, proxy=None), seed)
        for seed in range(VISITORS)
    ]
    await asyncio.gather(*(typist.open() for typist in typists))

    stop = threading.Event()
    asyncio.get_running_loop().call_later(15, stop.set)
    await asyncio.gather(*(typist.each_second(stop) for typist in typists))
    report("Idle server", typists)

    ready, stop = threading.Event(), threading.Event()
    corpus = asyncio.create_task(asyncio.to_thread(count_corpus, server.url, folder, ready))
    corpus.add_done_callback(lambda _: ready.set())
    corpus.add_done_callback(lambda _: stop.set())
    await asyncio.to_thread(ready.wait)
    await asyncio.gather(*(typist.each_second(stop) for typist in typists))
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
    report(f"During a {size:.0f} MB corpus, which took {await corpus:.1f} s", typists)

    memory = []
    for _ in range(6):  # the first round warms up
        await asyncio.gather(*(typist.flat_out(soak // VISITORS // 5) for typist in typists))
        memory.append(f"{server.megabytes():.0f}")
    report("Flat out", typists)
    print(f"Resident MB over {soak:,} edits: {', '.join(memory)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of about 100 MB of text")
    parser.add_argument("--edits", type=int, default=SOAK_EDITS)
    args = parser.parse_args()
    folder = args.corpus.resolve()
    with running("--shared", "--data", str(folder)) as server:
        asyncio.run(measure(server, folder, args.edits))


if __name__ == "__main__":
    main()
