"""The architecture in CONTRIBUTING.md."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

import tokcore
from tests.support.data import ROOT

MIXTRAL = "mixtral-8x7b"
# Each may import from those before it. What is not listed is the base, and comes first.
ORDER = ["backends", "loading", "reading", "counting", "charts", "operations", "cli ui", "pages"]
LAYERS = {name: place for place, names in enumerate(ORDER, 1) for name in names.split()}
NOTEBOOK_HOOK = ("tokcore.tokens", "tokcore.operations.segments")
LIBRARIES = {
    *("tokenizers", "transformers", "sentencepiece", "tiktoken", "tiktoken_ext"),
    *("llama_models", "mistral_common"),
}
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in [*(ROOT / "tokcore").rglob("*.py"), *(ROOT / "pages").glob("*.py")]
}


@pytest.fixture(scope="module")
def nodes():
    """Every node of each module, those in functions and under TYPE_CHECKING too."""
    return {name: list(ast.walk(ast.parse(path.read_bytes()))) for name, path in SOURCES.items()}


@pytest.fixture(scope="module")
def imports(nodes):
    """The modules that each imports, less the one exception."""
    found = defaultdict(set)
    for module, own in nodes.items():
        for node in own:
            if isinstance(node, ast.Import):
                found[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                found[module] |= {name if name in SOURCES else node.module for name in names}
    found[NOTEBOOK_HOOK[0]].remove(NOTEBOOK_HOOK[1])
    return found


def home(module):
    """The folder or file under tokcore/ that holds a module, or else its top package."""
    return module.removeprefix("tokcore.").partition(".")[0]


def is_allowed(module, imported):
    here, top = home(module), imported.partition(".")[0]
    if module in ("tokcore", "tokcore.__main__"):  # the two ways in
        return True
    if top in LIBRARIES:
        return here == "backends"
    if top == "streamlit":  # `serve` starts Streamlit, and draws nothing
        return here in ("ui", "pages") or module == "tokcore.cli.serve"
    if top != "tokcore" or home(imported) == here:
        return True
    return imported != "tokcore" and LAYERS.get(home(imported), -1) < LAYERS.get(here, 0)


def test_imports_point_only_to_earlier_layers(imports):
    pairs = [(module, imported) for module, own in imports.items() for imported in own]
    assert [pair for pair in pairs if not is_allowed(*pair)] == []


def test_no_files_import_each_other_in_a_circle(imports):
    TopologicalSorter(imports).prepare()  # its error lists the circle


def test_no_two_classes_share_a_name(nodes):
    homes = defaultdict(list)
    for module, own in nodes.items():
        for node in own:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_charts_know_no_result(imports):
    used = {name for module, own in imports.items() if home(module) == "charts" for name in own}
    assert not used & {"tokcore.result", "tokcore.counting.results"}


def test_the_core_names_no_flag_or_command(nodes):
    """`fetch` and `serve` are for the operator, whichever front the user is on."""
    typed = re.compile(r"[ (`]--[a-z]{2}|[(`]tokcore (?!fetch|serve)")
    said = []
    for module, own in nodes.items():
        if home(module) not in ("cli", "ui", "pages"):
            docstrings = {node.value for node in own if isinstance(node, ast.Expr)}
            texts = (n.value for n in own if isinstance(n, ast.Constant) and n not in docstrings)
            said += [(module, text) for text in texts if typed.search(str(text))]
    assert said == []


def test_one_file_holds_every_streamlit_cache():
    caching = [name for name, path in SOURCES.items() if "@st.cache_" in path.read_text("utf-8")]
    assert caching == ["tokcore.ui.cache"]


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
