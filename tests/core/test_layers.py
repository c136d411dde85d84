"""The architecture in CONTRIBUTING.md."""

import ast
import subprocess
import sys

import pytest

import tokcore
from tests.support.data import ROOT

MIXTRAL = "mixtral-8x7b"
LAYERS = {"backends": 1, "loading": 2, "reading": 3, "counting": 4, "operations": 6, "charts": 7}
LAYERS |= {"cli": 8, "ui": 8, "pages": 9}
LIBRARIES = {
    *("tokenizers", "transformers", "sentencepiece", "tiktoken", "tiktoken_ext"),
    *("llama_models", "mistral_common"),
}
SOURCES = [*(ROOT / "tokcore").rglob("*.py"), *(ROOT / "pages").glob("*.py")]


def imports(path):
    """Each imported name, and whether it is imported only when a function runs."""
    tree = ast.parse(path.read_bytes())
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    lazy = {inner for function in functions for inner in ast.walk(function)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node in lazy) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ((f"{node.module}.{alias.name}", node in lazy) for alias in node.names)


def faults(path):
    parts = path.relative_to(ROOT).parts
    home = "pages" if parts[0] == "pages" else parts[1]
    if home in ("__init__.py", "__main__.py"):
        return
    for name, lazy in imports(path):
        top, _, rest = name.partition(".")
        there = rest.partition(".")[0]
        if top in LIBRARIES and home != "backends":
            yield name
        # `serve` starts Streamlit, and draws nothing.
        if top == "streamlit" and home not in ("ui", "pages") and parts[1:] != ("cli", "serve.py"):
            yield name
        # A result's `chart()` is the one way forward.
        later = top == "tokcore" and there != home and LAYERS.get(there, -1) >= LAYERS.get(home, 0)
        if later and not (lazy and there == "charts"):
            yield name


def test_imports_point_only_to_earlier_layers():
    assert not [(path.name, name) for path in SOURCES for name in faults(path)]


def test_one_file_holds_every_streamlit_cache():
    assert [path.name for path in SOURCES if "@st.cache_" in path.read_text("utf-8")] == [
        "cache.py"
    ]


@pytest.mark.parametrize(
    "code",
    [
        "import tokcore; tokcore.load('mixtral-8x7b').tokenize('a')",
        "from tokcore.cli import main; main(['encode', '-t', 'llama-3', 'a'])",
    ],
)
def test_slow_libraries_stay_unloaded(code):
    slow = "{'streamlit', 'pandas', 'altair', 'transformers', 'torch'}"
    check = f"{code}; import sys; assert not {slow} & set(sys.modules), {slow} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, stdout=subprocess.DEVNULL)


def test_a_command_leaves_imports_alone(cli):
    finders = list(sys.meta_path)
    assert cli("vocab", "-t", MIXTRAL, "light").status == 0
    assert sys.meta_path == finders


def test_every_public_name_resolves():
    assert all(callable(getattr(tokcore, name)) for name in tokcore.__all__)
