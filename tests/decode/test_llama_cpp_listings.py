"""The files in `listings/` are llama.cpp's own output, for Llama 2's vocabulary."""

from pathlib import Path

import pytest

from tokcore import TokcoreError
from tokcore.operations.pasted_ids import parse_ids

LISTINGS = Path(__file__).parent / "listings"
# What `llama-tokenize --ids` prints for the same prompt.
IDS = [1, 739, 29915, 29879, 518, 29896, 29892, 29871, 29906, 2023, 29871, 243, 162, 169, 141]
IDS += [13, 1678, 29955, 1599, 525, 29916, 29915, 13, 29952, 2, 500]
REPLY = (
    '{"tokens":[{"id":1,"piece":"<s>"},{"id":6796,"piece":" [\\""},{"id":29913,"piece":"}"},'
    '{"id":243,"piece":[240]},{"id":856,"piece":"..."}]}'
)


def listing(name):
    return (LISTINGS / f"{name}.txt").read_bytes().decode(errors="replace")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (listing("llama-tokenize"), IDS),
        (listing("llama-tokenize").partition("Total")[0].replace("\n", "\r\n"), IDS),
        (listing("verbose-prompt"), IDS),  # which repeats a prompt that looks like a listing
        (listing("interactive"), [1, 6324]),  # in colour, and followed by a reverse prompt
        (f"{IDS}\nTotal number of tokens: 26\n", IDS),
        (f'llama_model_loader: - kv   3: tokens arr[str,32000] = ["<unk>", "<...\n{IDS}\n', IDS),
        ('{"tokens":[1,6796]}', [1, 6796]),
        (REPLY, [1, 6796, 29913, 243, 856]),
        (REPLY.replace('"', "'").replace(":", ": "), [1, 6796, 29913, 243, 856]),
    ],
    ids=range(9),
)
def test_each_listing_gives_its_ids(text, ids):
    assert parse_ids(text) == [ids]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (listing("verbose-prompt")[:400], "has 26 tokens, but shows"),
        (listing("llama-tokenize").partition("\n")[2], "has 26 tokens, but shows 25"),
        (REPLY[:-20], "cut short"),
    ],
    ids=range(3),
)
def test_a_listing_that_is_cut_short_is_refused(text, cause):
    with pytest.raises(TokcoreError, match=cause):
        parse_ids(text)


def test_the_command_reads_a_listing_with_raw_bytes(cli):
    path = LISTINGS / "llama-tokenize.txt"
    outcome = cli("decode", "-t", "mixtral-8x7b", "-f", path, "--format", "json")
    assert [token["id"] for token in outcome.json["tokens"]] == IDS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])  # the second is PowerShell's
def test_a_listing_shows_the_space_after_a_control_token(cli, encoding):
    text = "     1 -> '<s>'\n  2188 -> ' user'\n     2 -> '</s>'\n  2188 -> ' user'\n"
    outcome = cli("decode", "-t", "mixtral-8x7b", stdin=text.encode(encoding))
    assert outcome == (0, "<s> user</s> user\n", "")
    assert cli("decode", "-t", "mixtral-8x7b", 1, 1838, 2, 1838).out == "<s>user</s>user\n"
