"""Mistral's own chat encoders: version 3 for Tekken, and version 1 for Mixtral."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from mistral_common.protocol.instruct.chunk import TextChunk
from mistral_common.protocol.instruct.messages import (
    AssistantMessage,
    ChatMessage,
    SystemMessage,
    ToolMessage,
    UserMessage,
)
from mistral_common.protocol.instruct.normalize import get_normalizer
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.tool_calls import FunctionCall, Tool, ToolCall
from mistral_common.protocol.instruct.validator import ValidationMode, get_validator
from mistral_common.tokens.tokenizers.base import TokenizerVersion
from mistral_common.tokens.tokenizers.instruct import InstructTokenizerV1, InstructTokenizerV3

from tokcore.backends.base import Tokenizer
from tokcore.backends.makers.turns import Part, Records, Turn
from tokcore.backends.tiktoken.tokenizer import Tiktoken


class _Deferring:
    model_settings_builder = None

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._special = tokenizer.special if isinstance(tokenizer, Tiktoken) else {}
        self.version = TokenizerVersion.v3 if self._special else TokenizerVersion.v1
        self.bos_id = tokenizer.info.roles["bos"]
        self.eos_id = tokenizer.info.roles["eos"]

    def get_special_token(self, piece: str) -> int:
        return self._special[piece]

    def encode(self, text: str, bos: bool, eos: bool) -> list[Part]:
        return [text]


def encode(
    tokenizer: Tokenizer, messages: Records, tools: Records, generation_prompt: bool
) -> list[Turn]:
    """The format has no generation prompt: an answer follows `[/INST]` directly."""
    stand_in: Any = _Deferring(tokenizer)
    version = stand_in.version
    kind = InstructTokenizerV3 if version == TokenizerVersion.v3 else InstructTokenizerV1
    maker: Any = kind(stand_in)
    request = ChatCompletionRequest(
        messages=list(map(_message, messages)),
        tools=[Tool.from_openai({"type": "function", "function": tool}) for tool in tools] or None,
    )
    # Agnostic, because a conversation may end on a prompt or on an answer.
    get_validator(version, ValidationMode.agnostic).validate_request(request)
    merged = get_normalizer(version).from_chat_completion_request(request)
    first, last = maker.find_first_last_user(merged)
    owners = _owners(messages)
    # The normalizer opens with an empty user message where there is none.
    owners = [None] * (len(merged.messages) - len(owners)) + owners
    turns = [Turn(None, maker.start())]
    for n, (owner, message) in enumerate(zip(owners, merged.messages, strict=True)):
        if isinstance(message, UserMessage):
            parts = maker.encode_user_message(
                message, merged.available_tools, n == last, n == first, merged.system_prompt
            )[0]
        elif isinstance(message, ToolMessage):
            parts = maker.encode_tool_message(message, n < last)[0]
        else:
            parts = maker.encode_assistant_message(message, n < last)
        turns.append(Turn(owner, parts))
    return turns


def _owners(messages: Records) -> list[int | None]:
    """The first message of each turn. Runs of one role merge, and system text joins a user's."""
    owners: list[int | None] = []
    for role, run in groupby(range(len(messages)), lambda index: messages[index]["role"]):
        indices = list(run)
        if role != "system":
            owners += indices if role == "tool" else indices[:1]
    return owners


def _message(message: Mapping[str, Any]) -> ChatMessage:
    texts = message["content"]
    content: Any = [TextChunk(text=text) for text in texts] if len(texts) > 1 else "".join(texts)
    if message["role"] == "system":
        return SystemMessage(content=content)
    if message["role"] == "user":
        return UserMessage(content=content)
    if message["role"] == "tool":
        return ToolMessage(
            content=content, tool_call_id=message.get("tool_call_id"), name=message.get("name")
        )
    calls = [
        ToolCall(
            id=call["id"] or "null",
            function=FunctionCall(name=call["name"], arguments=call["arguments"]),
        )
        for call in message["tool_calls"]
    ]
    return AssistantMessage(
        content=content or None, tool_calls=calls or None, prefix=message.get("prefix", False)
    )
