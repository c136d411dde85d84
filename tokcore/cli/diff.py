"""Check whether two tokenizers are the same. Exits with 0 if they are, and 1 if they differ.

It compares vocabulary, ids, special tokens, pipeline and chat template. Then it runs built-in
probes, the sample corpus and your files, and shrinks what differs to short examples.

examples:
  tokcore diff llama-3 llama-4
  tokcore diff model.gguf owner/original
  tokcore diff ./base-model ./fine-tune data/*.jsonl
  tokcore diff HuggingFaceTB/SmolLM2-135M-Instruct auto:HuggingFaceTB/SmolLM2-135M-Instruct
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from tokcore.cli import inputs, options
from tokcore.cli.output import print_result, print_rows
from tokcore.operations.diff import Diff, diff
from tokcore.operations.diff.behaviour import Checked
from tokcore.text import counted, visible

_EXAMPLES_SHOWN = 5  # of each kind


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a name from `tokcore list`, a hub repo or a path")
    parser.add_argument("b", metavar="B", help="another")
    inputs.add_corpus(parser)
    options.add_format(parser)


def run(args: Namespace) -> int:
    (a, b), corpus = options.load_all(args.a, args.b), inputs.corpus(args)
    result = diff(a, b, corpus)
    print_result(result, args.format, partial(_show, result))
    return 0 if result.same else 1


def _show(result: Diff) -> None:
    print("\n".join(map(visible, _report(result))), end="\n\n")
    print_rows(Checked._fields, [part._asdict() for part in result.checked])


def _report(result: Diff) -> list[str]:
    lines = [f"A: {result.a}", f"B: {result.b}", "", f"{result.headline}."]
    lines.append(result.summary)
    for title, findings in result.conversion.sections() if result.conversion else ():
        lines += ["", f"{title}:", *(f"  - {finding}" for finding in findings)]
    for kind in dict.fromkeys(example.kind for example in result.examples):
        examples = [example for example in result.examples if example.kind == kind]
        for example in examples[:_EXAMPLES_SHOWN]:
            lines += ["", f"{example.text!r} ({kind}; from {example.found_in})"]
            lines += [
                f"  A: {example.a_tokens} {example.a}",
                f"  B: {example.b_tokens} {example.b}",
            ]
        if more := len(examples[_EXAMPLES_SHOWN:]):
            lines += ["", f"--format json has {counted(more, 'more example')} of this kind."]
    for difference in result.differences:
        lines += ["", f"{difference.area.capitalize()}: {difference.what}"]
        lines += [f"  A: {difference.a}", f"  B: {difference.b}"]
    if template := result.structure.template_diff:
        lines += ["", *template.split("\n")]
    return lines
