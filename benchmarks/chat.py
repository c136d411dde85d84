"""Chat formats against `apply_chat_template`, and how their cost grows with a conversation.

Run it as `python -m benchmarks.chat [CONVERSATIONS]`.
"""

import sys
from functools import partial

from transformers import AutoTokenizer

import tokcore
from benchmarks.harness import seconds
from tokcore.operations.chat import count_chats

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SENTENCE = "The committee met on Tuesday to discuss the harbour's new lighting. "


def conversation(pairs: int, seed: int = 0) -> list[dict[str, str]]:
    return [
        {"role": role, "content": f"Part {seed}.{n}. {SENTENCE * 8}"}
        for n in range(pairs)
        for role in ("user", "assistant")
    ]


def main(size: int) -> None:
    ours, theirs = tokcore.load(MODEL), AutoTokenizer.from_pretrained(MODEL)
    many = [conversation(3, seed) for seed in range(size)]

    def by_prefixes() -> None:
        """How a mask is derived with transformers alone: encode up to each side of an answer."""
        for messages in many:
            for end in range(1, len(messages) + 1):
                theirs.apply_chat_template(messages[:end], add_generation_prompt=end % 2 == 1)

    counting = seconds(lambda: count_chats(ours, many), 3)
    ids_only = seconds(lambda: [theirs.apply_chat_template(messages) for messages in many], 3)
    print(f"{size:,} conversations with masks and warnings: {size / counting:,.0f} a second")
    print(
        f"  speed against transformers, deriving masks: {seconds(by_prefixes, 3) / counting:.2f}x"
    )
    print(f"  speed against transformers, ids alone: {ids_only / counting:.2f}x")
    edit, short, long = (
        seconds(partial(tokcore.chat, ours, conversation(pairs))) for pairs in (3, 30, 300)
    )
    print(f"One conversation of 6 messages, warm: {edit * 1000:.1f} ms")
    print(f"600 messages against 60: {long / short:.1f}x the time")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000)
