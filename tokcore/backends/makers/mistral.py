"""Mistral's own chat encoders, of whichever version a tokenizer's file has."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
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
from mistral_common.tokens.tokenizers import instruct
from mistral_common.tokens.tokenizers.base import TokenizerVersion
from mistral_common.tokens.tokenizers.model_settings_builder import ModelSettingsBuilder
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

from tokcore.backends.base import Tokenizer
from tokcore.backends.makers.turns import Part, Records, Turn, Variables
from tokcore.backends.sentencepiece.tokenizer import SentencePiece
from tokcore.backends.tiktoken.tokenizer import Tiktoken
from tokcore.errors import TokcoreError


class _MistralStandIn:
    def __init__(self, tokenizer: Tokenizer) -> None:
        maker = tokenizer.info.maker
        assert maker and isinstance(tokenizer, Tiktoken | SentencePiece)
        if maker.version not in TokenizerVersion.__members__:
            raise TokcoreError(
                f"{tokenizer.name} needs Mistral's encoder {maker.version[:20]}, which the "
                "installed mistral-common lacks. Upgrade that package, or give a template."
            )
        self.version = TokenizerVersion(maker.version)
        self.bos_id = tokenizer.info.roles["bos"]
        self.eos_id = tokenizer.info.roles["eos"]
        self.model_settings_builder = (
            None if maker.settings is None else ModelSettingsBuilder.model_validate(maker.settings)
        )
        self._special_tokens_reverse_vocab = tokenizer.special

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """From version 13 on, the encoders check that they are given one of these."""
        return Tekkenizer

    def get_special_token(self, piece: str) -> int:
        return self._special_tokens_reverse_vocab[piece]

    def encode(self, text: str, bos: bool, eos: bool) -> list[Part]:
        return [text]


def encode(
    tokenizer: Tokenizer,
    messages: Records,
    tools: Records,
    generation_prompt: bool,
    variables: Variables,
) -> list[Turn]:
    """The format has no generation prompt: an answer follows `[/INST]` directly."""
    stand_in: Any = _MistralStandIn(tokenizer)
    version = stand_in.version
    maker = getattr(instruct, f"InstructTokenizer{version.name.upper()}")(stand_in)
    request = ChatCompletionRequest(
        messages=list(map(_message, messages)),
        tools=[Tool.from_openai({"type": "function", "function": tool}) for tool in tools] or None,
    )
    # Agnostic, because a conversation may end on a prompt or on an answer.
    get_validator(version, ValidationMode.agnostic).validate_request(request)
    normalizer = get_normalizer(version, stand_in.model_settings_builder)
    merged = normalizer.from_chat_completion_request(request)
    first, last = maker.find_first_last_user(merged)
    owners = _owners(messages, merged.messages)
    turns = [Turn(None, maker.start())]
    for n, (owner, message) in enumerate(zip(owners, merged.messages, strict=True)):
        if isinstance(message, UserMessage):
            parts = maker.encode_user_message(
                message,
                merged.available_tools,
                n == last,
                n == first,
                merged.system_prompt,
                settings=merged.settings,
            )[0]
        elif isinstance(message, SystemMessage):
            parts = maker.encode_system_message(message)[0]
        elif isinstance(message, ToolMessage):
            parts = maker.encode_tool_message(message, n < last)[0]
        else:
            parts = maker.encode_assistant_message(message, n < last)
        turns.append(Turn(owner, parts))
    return turns


def _owners(messages: Records, merged: Sequence[ChatMessage]) -> list[int | None]:
    """Return the first message of each turn.

    Runs of a user's or an assistant's messages merge. Before version 7, system text joins a
    user's; from 11 on, the results of calls are put in the order of the calls.
    """
    has_system = any(isinstance(message, SystemMessage) for message in merged)
    results = (message.tool_call_id for message in merged if isinstance(message, ToolMessage))
    owners: list[int | None] = []
    for role, run in groupby(range(len(messages)), lambda index: messages[index]["role"]):
        indices = list(run)
        if role == "tool":
            order = list(islice(results, len(indices)))
            owners += sorted(indices, key=lambda n: order.index(messages[n].get("tool_call_id")))
        elif role != "system":
            owners.append(indices[0])
        elif has_system:
            owners += indices
    # The normalizer opens with an empty user message where there is none.
    return [None] * (len(merged) - len(owners)) + owners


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
