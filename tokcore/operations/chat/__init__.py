"""Exactly what a chat model receives: text, ids, assistant mask, and what goes silently wrong.

`many.py` counts whole sets. It is not imported here, since one conversation needs no Arrow.
"""

from tokcore.operations.chat.one_conversation import Chat, chat
from tokcore.operations.chat.overheads import Overheads, compare_chats
from tokcore.operations.chat.sandbox import TemplateError
from tokcore.operations.chat.warning import CODES, ChatWarning

__all__ = ["CODES", "Chat", "ChatWarning", "Overheads", "TemplateError", "chat", "compare_chats"]
