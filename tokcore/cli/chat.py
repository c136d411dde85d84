"""Show what a chat model receives: the text, counts for each message, and warnings.

FILE holds JSON: messages, a request, or rows of a training set, a log or a batch file.
`--format json` adds the ids and the assistant mask.
With several -t, it compares what their formats spend on the conversation.

examples:
  echo '[{"role": "user", "content": "Hi"}]' | tokcore chat -t llama-3 --generation-prompt
  tokcore chat -t ./my-model train.jsonl --number 1 --check-auto
  tokcore chat -t ./my-model chat.json --template fixed.jinja --var enable_thinking=false
  tokcore chat -t llama-3 -t mistral-tekken chat.json
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from tokcore.backends.base import Tokenizer
from tokcore.cli import options, output
from tokcore.cli.parser import refuse
from tokcore.errors import TokcoreError
from tokcore.loading import TRUSTED, build, locate
from tokcore.operations.chat import Chat, chat, compare_chats
from tokcore.operations.chat.conversation import parse_variable
from tokcore.operations.chat.examples import Example, parse, read_file, split_conversations
from tokcore.operations.chat.formats import own_templates
from tokcore.operations.chat.one_conversation import auto_difference, auto_source
from tokcore.result import Result
from tokcore.text import counted


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    add = parser.add_argument
    add("path", nargs="?", metavar="FILE", help="default: standard input")
    add("-f", "--file", help="the same as FILE")
    add_template(parser)
    add("--generation-prompt", action="store_true", default=None, help="end by opening an answer")
    add("--context-window", type=int, metavar="N", help="default: the model's, where it is known")
    add("--number", type=int, metavar="N", help="which of the file's conversations, from 1")
    add("--tokens", action="store_true", help="a row for each token, not for each message")
    add("--check-auto", action="store_true", help="say if AutoTokenizer gives other ids (slow)")
    options.add_format(parser)


def run(args: Namespace) -> int:
    if args.path and args.file:
        raise TokcoreError("There is both an argument and --file. Give one of them.")
    comparing = len(set(args.tokenizer)) > 1
    if comparing:
        refuse(args, ["--context-window", "--tokens", "--check-auto"], "with several -t")
    conversation = _conversation(args.path or args.file or "-", args.number)
    variables = given_variables(args)
    tokenizers, status = options.tokenizers(args)
    template, prompt = given_template(args, tokenizers[0]), args.generation_prompt
    if comparing:
        compared = compare_chats(
            tokenizers,
            conversation,
            template=template,
            variables=variables,
            generation_prompt=prompt,
        )
        output.print_result(compared, args.format)
        return 2 if any(row["problem"] for row in compared.rows()) else status
    result = chat(
        tokenizers[0],
        conversation,
        context_window=args.context_window,
        template=template,
        variables=variables,
        generation_prompt=prompt,
    )
    if args.check_auto:
        result.notes.append(_auto_note(result))
    table = result.token_table() if args.tokens else result
    if args.format == "csv":
        print(table.to_csv(), end="")
        for line in [*_warnings(result), *result.notes]:
            output.note(line)
    else:
        output.print_result(result, args.format, partial(_show, result, table), tokens=args.tokens)
    return 0


def _show(result: Chat, table: Result) -> None:
    output.print_lines(result.text, "")
    output.print_rows(table.columns, table.rows())
    output.print_lines("", _summary(result), *_warnings(result))


def _conversation(path: str, number: int | None) -> Example:
    """Return the file's one conversation, or the one with this number."""
    if path.lstrip().startswith(("[{", '{"')):
        raise TokcoreError("FILE is a path. Send JSON text through standard input instead.")
    found = split_conversations(options.read_text(path) if path == "-" else read_file(Path(path)))
    if not 1 <= (number or 0) <= len(found) and (number is not None or len(found) > 1):
        raise TokcoreError(
            f"The file holds {counted(len(found), 'conversation')}. Choose one with --number N, "
            "from 1, or check them all with `tokcore audit`."
        )
    return parse(found[(number or 1) - 1])


def add_template(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--template", metavar="FILE", help="a Jinja file, or one of the tokenizer's own by name")
    add("--var", action="append", default=[], metavar="NAME=VALUE", help="JSON or text; repeats")


def given_variables(args: Namespace) -> dict[str, object]:
    return options.by_name(map(parse_variable, args.var), "--var")


def given_template(args: Namespace, tokenizer: Tokenizer) -> str | None:
    """Return --template's file as text, or as it is if it names one of the tokenizer's own."""
    given: str | None = args.template
    if given is None or (given in own_templates(tokenizer) and not Path(given).is_file()):
        return given
    return options.read_template(given)


def _auto_note(result: Chat) -> str:
    source = auto_source(locate(result.tokenizer, TRUSTED))
    if source is None:
        return "AutoTokenizer has no other reading of this tokenizer."
    return auto_difference(result, build(source)) or "AutoTokenizer gives the same ids."


def _summary(result: Chat) -> str:
    window = result.context_window
    return (
        f"{counted(result.count, 'token')}{f' of {window:,}' if window else ''} with "
        f"{result.format}: {result.content:,} content, {result.overhead:,} overhead, "
        f"{result.trained:,} trained on{' (a derived mask)' if result.mask_derived else ''}.\n"
        f"Generation stops at: {', '.join(result.stop_tokens) or 'no token'}"
    )


def _warnings(result: Chat) -> list[str]:
    lines = []
    for warning in result.warnings:
        where = f" (at {warning.where})" if warning.tokens else ""
        lines.append(f"\n{warning.code}{where}: {warning.message}\nFix: {warning.fix}")
    return lines + [f"\nAdvice, {a.code}: {a.message} {a.fix}" for a in result.advice]
