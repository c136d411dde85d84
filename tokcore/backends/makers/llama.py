"""Meta's own chat encoder for Llama 3, and how both Llamas cut a long text."""

from functools import cache
from importlib import import_module

from tokcore.backends.base import Tokenizer
from tokcore.backends.makers.turns import Part, Records, Turn, Variables
from tokcore.backends.tiktoken.tokenizer import Tiktoken


@cache
def longest_uncut() -> int:
    return int(import_module("llama_models.llama3.tokenizer").MAX_NO_WHITESPACES_CHARS)


def cut(text: str) -> list[str]:
    """The stretches that Meta's tokenizers encode one by one."""
    meta = import_module("llama_models.llama3.tokenizer")
    longest, run = meta.TIKTOKEN_MAX_ENCODE_CHARS, longest_uncut()
    return [
        stretch
        for start in range(0, len(text), longest)
        for stretch in meta.Tokenizer._split_whitespaces_or_nonwhitespaces(
            text[start : start + longest], run
        )
    ]


class _LlamaStandIn:
    def __init__(self, tokenizer: Tokenizer) -> None:
        assert isinstance(tokenizer, Tiktoken)
        self.special_tokens = tokenizer.special

    def encode(self, text: str, bos: bool, eos: bool) -> list[Part]:
        return [text]


def encode(
    tokenizer: Tokenizer,
    messages: Records,
    tools: Records,
    generation_prompt: bool,
    variables: Variables,
) -> list[Turn]:
    """The format has no place for `tools`: Meta has users describe them in a message."""
    from llama_models.datatypes import RawMessage, RawTextItem, ToolCall, ToolPromptFormat
    from llama_models.llama3.chat_format import ChatFormat

    maker = ChatFormat(_LlamaStandIn(tokenizer))
    start, *header = maker.encode_dialog_prompt([]).tokens
    turns = [Turn(None, [start])]
    for index, message in enumerate(messages):
        raw = RawMessage(
            role=message["role"],
            content=[RawTextItem(text=text) for text in message["content"]],
            stop_reason=message.get("stop_reason"),
        )
        for call in message["tool_calls"]:
            raw.tool_calls.append(ToolCall(call_id="", tool_name=call["name"], arguments={}))
            # Set afterwards: the type's check refuses nesting that the encoder writes correctly.
            raw.tool_calls[-1].arguments = call["arguments"]
        turns.append(Turn(index, maker.encode_message(raw, ToolPromptFormat.json)[0]))
    return [*turns, Turn(None, header)] if generation_prompt else turns
