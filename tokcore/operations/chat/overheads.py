"""What several tokenizers' formats spend on one conversation."""

from collections.abc import Mapping
from dataclasses import dataclass

from tokcore.errors import TokcoreError
from tokcore.loading import Tokenizers, as_tokenizers
from tokcore.operations.chat.examples import as_example
from tokcore.operations.chat.one_conversation import chat
from tokcore.result import Table
from tokcore.table import Row, ratio
from tokcore.text import counted


@dataclass(frozen=True, repr=False)
class Overheads(Table):
    """A row for each tokenizer. One that cannot render the conversation says why in `problem`."""

    entries: list[Row]

    columns = ("tokenizer", "tokens", "content", "overhead", "overhead_share", "dropped", "problem")

    def rows(self) -> list[Row]:
        return self.entries

    def __repr__(self) -> str:
        return f"<Overheads of {counted(len(self.entries), 'tokenizer')}>"


def compare_chats(
    tokenizers: Tokenizers,
    conversation: object,
    *,
    template: str | None = None,
    generation_prompt: bool | None = None,
    variables: Mapping[str, object] | None = None,
) -> Overheads:
    """Return what each tokenizer's format spends on a conversation, and if it drops any of it."""
    given = as_example(conversation)
    rows: list[Row] = []
    for tokenizer in as_tokenizers(tokenizers):
        row: Row = {**dict.fromkeys(Overheads.columns), "tokenizer": tokenizer.name}
        try:
            result = chat(
                tokenizer,
                given,
                template=template,
                generation_prompt=generation_prompt,
                variables=variables,
            )
        except TokcoreError as error:
            rows.append({**row, "problem": str(error)})
            continue
        codes = [warning.code for warning in result.warnings]
        measures: Row = {
            "tokens": result.count,
            "content": result.content,
            "overhead": result.overhead,
            "overhead_share": ratio(result.overhead, result.count),
            "dropped": "dropped-input" in codes or result.tokens.lost > 0,
        }
        rows.append({**row, **measures})
    return Overheads(rows)
