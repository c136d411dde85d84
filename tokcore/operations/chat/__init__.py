"""Exactly what a chat model receives: text, ids, assistant mask, and what goes silently wrong."""

from tokcore.operations.chat.one_conversation import Chat, chat
from tokcore.operations.chat.sandbox import TemplateError
from tokcore.operations.chat.totals import ChatCounts, Overheads, compare_chats, count_chats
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
