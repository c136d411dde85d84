"""Exactly what a chat model receives: text, ids, assistant mask, and what goes silently wrong."""

from tokcore.operations.chat.many import ChatCounts, count_chats
from tokcore.operations.chat.overheads import Overheads, compare_chats
from tokcore.operations.chat.result import Chat
from tokcore.operations.chat.sandbox import TemplateError
from tokcore.operations.chat.single import chat
from tokcore.operations.chat.warning import CODES, ChatWarning

__all__ = [
    "CODES",
    "Chat",
    "ChatCounts",
    "ChatWarning",
    "Overheads",
    "TemplateError",
    "chat",
    "compare_chats",
    "count_chats",
]
