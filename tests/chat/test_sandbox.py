"""The child process in which templates run."""

import subprocess
import sys
import threading

import pytest

import tokcore
from tests.chat.support import CHATML, run
from tokcore.operations.chat import TemplateError, sandbox

ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


def render(template):
    return run(name="mixtral-8x7b", template=template).text


@pytest.mark.parametrize("template", [ENDLESS, "{{ 9 ** (9 ** 9) }}"])
def test_time_limit(monkeypatch, template):
    monkeypatch.setenv("TOKCORE_LIMIT_TEMPLATE_SECONDS", "1")
    with pytest.raises(tokcore.LimitError, match="running time is past the limit of 1 second"):
        render(template)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_memory_limit():
    with pytest.raises(tokcore.LimitError, match="memory is past the limit of 512 MB"):
        render("{{ (messages[0].role * 200000000) | length }}")


def test_output_limit():
    with pytest.raises(tokcore.LimitError, match="output is past the limit of 10 MB"):
        render("{% for a in range(99999) %}{{ 'x' * 1000 }}{% endfor %}")


def test_a_busy_child_holds_up_nobody_even_with_the_same_template():
    results = []
    with sandbox.running(CHATML):
        other = threading.Thread(target=lambda: results.append(render(CHATML)))
        other.start()
        other.join(60)
        assert results


def test_a_child_is_kept_warm_for_its_own_template_only():
    children = []
    for source in ("a", "b", "a"):
        with sandbox.running(source) as child:
            children.append(child)
    assert children[0] is children[2] is not children[1]
    children[0].stop()
    assert render("a") == "a"


@pytest.mark.parametrize(
    "template",
    ["{{ messages.append(1) }}", "{{ ''.__class__.__name__ }}", "{% include 'other.jinja' %}"],
)
def test_jinjas_sandbox_is_on(template):
    with pytest.raises(TemplateError, match="line 1"):
        render(template)


@pytest.mark.parametrize("name", ["HF_TOKEN", "TEMPORAL_API_KEY"])
def test_the_child_gets_no_secrets(monkeypatch, name):
    monkeypatch.setenv(name, "hf_made_up")
    given, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: given.append(k) or start(*a, **k))
    sandbox.TemplateChild().stop()
    assert name not in given[0]["env"]


@pytest.mark.parametrize("template", ["{{ '' }}", "{{ '\\ud800' }}", "{{ '\\x00' }}"])
def test_odd_output(template):
    result = run(template=template)
    assert len(result.assistant_mask) == result.count
    assert result.warnings[0].code == "dropped-input"
