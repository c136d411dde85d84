"""How the cost of one conversation grows with its length. `audit.py` times whole sets.

Run it as `python -m benchmarks.chat`.
"""

from functools import partial

import tokcore
from benchmarks.harness import seconds

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SENTENCE = "The committee met on Tuesday to discuss the harbour's new lighting. "


def conversation(pairs: int) -> list[dict[str, str]]:
    return [
        {"role": role, "content": f"Part {n}. {SENTENCE * 8}"}
        for n in range(pairs)
        for role in ("user", "assistant")
    ]


def main() -> None:
    ours = tokcore.load(MODEL)
    edit, short, long = (
        seconds(partial(tokcore.chat, ours, conversation(pairs))) for pairs in (3, 30, 300)
    )
    print(f"One conversation of 6 messages, warm: {edit * 1000:.1f} ms")
    print(f"600 messages against 60: {long / short:.1f}x the time")


if __name__ == "__main__":
    main()
