import json
import re
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import strategies as st

import tokcore
from tests.support.data import real_family
from tests.support.texts import texts
from tests.support.tokenizers import SMOLLM, hub_file, load

TEMPLATES = {
    file.stem: file.read_text("utf-8") for file in Path(__file__).with_name("templates").iterdir()
}
CASES = Path(__file__).parents[1] / "fixtures/chat"
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [
    {
        "type": "function",
        "function": {"name": "weather", "description": "Météo <now>", "parameters": SCHEMA},
    }
]
ARGUMENTS = {"city": "Zürich", "days": 2}
CALL = {
    "id": "abc123xyz",
    "type": "function",
    "function": {"name": "weather", "arguments": ARGUMENTS},
}


def turns(*contents, system=None):
    """A user and the assistant in turn."""
    roles = ["user", "assistant"] * len(contents)
    opening = [{"role": "system", "content": system}] * (system is not None)
    return opening + [{"role": r, "content": c} for r, c in zip(roles, contents, strict=False)]


SUM = turns("2+2?", "4")
WITH_CALL = [
    *turns("Is it warm?", system="Be brief."),
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "abc123xyz", "content": '{"celsius":21}'},
    {"role": "assistant", "content": "Yes."},
]


def conversations(special=True):
    """Awkward text, with words that templates write too."""
    text = texts(special).filter(str.strip) | st.sampled_from(["user", "assistant", "im_end", "a"])
    return st.builds(
        lambda contents, system: turns(*contents, system=system),
        st.lists(text, min_size=1, max_size=5),
        st.none() | text,
    )


@cache
def auto():
    from transformers import AutoTokenizer

    load(SMOLLM)
    return AutoTokenizer.from_pretrained(SMOLLM)


def trl_template(name):
    spec = find_spec("trl") or pytest.skip("needs TRL, for its real templates")
    return (Path(spec.origin).with_name("chat_templates") / f"{name}.jinja").read_text("utf-8")


@cache
def auto_family(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(real_family(name))


def with_tokens(path, tokens, stops, template):
    """SmolLM2 with another family's control tokens, stop tokens and template."""
    from transformers import AutoTokenizer

    theirs = AutoTokenizer.from_pretrained(model_folder(path), chat_template=template)
    theirs.add_special_tokens({"extra_special_tokens": tokens})
    theirs.save_pretrained(path)
    settings = {"eos_token_id": theirs.convert_tokens_to_ids(stops)}
    (path / "generation_config.json").write_text(json.dumps(settings))
    return tokcore.load(path)


def without_blocks(template):
    return re.sub(r"\b(end)?generation %}", lambda m: "endif %}" if m[1] else "if 1 %}", template)


def model_folder(path, generation=None, **config):
    """SmolLM2's files as a fine-tune leaves them, with some settings changed."""
    path.mkdir(exist_ok=True)
    shutil.copyfile(hub_file(SMOLLM, "tokenizer.json"), path / "tokenizer.json")
    own = json.loads(hub_file(SMOLLM, "tokenizer_config.json").read_bytes())
    (path / "tokenizer_config.json").write_text(json.dumps(own | config))
    (path / "generation_config.json").write_text(json.dumps(generation or {"eos_token_id": 2}))
    return path


def run(messages=SUM, name=SMOLLM, **settings):
    return tokcore.chat(load(name), messages, **settings)


def warning(result, code):
    return next((found for found in result.warnings + result.advice if found.code == code), None)


def spelled(result, positions):
    return b"".join(result.tokens.tokens[n].bytes for n in positions).decode(errors="replace")


def text_of(result, **wanted):
    """The text of the tokens whose rows have these values."""
    rows = result.token_rows()
    return spelled(result, [row["position"] for row in rows if wanted.items() <= row.items()])
