import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from benchmarks.harness import settle

# A special token, byte tokens, an invisible character and a CR, for the marks that they get.
TEXT = "#text=%3C%7Ceot_id%7C%3E+na%C3%AFve+%F0%9F%A6%8A%E2%80%8B+1234567%0D%0Aend"


def serious_faults(page):
    """In our own components; Streamlit's widgets are not ours to mend."""
    found = Axe().run(page, ".stBidiComponent", {}).response
    assert found["passes"]
    return [
        (fault["id"], node["html"], node["failureSummary"])
        for fault in found["violations"]
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"]
    ]


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.slow
def test_axe_finds_nothing_serious(server, visit, theme):
    page = visit(f"{server}/{TEXT}", color_scheme=theme)
    for link, pane in (("Tokenize", "Tokens"), ("Compare", "Aligned tokens"), ("Chat", "Tokens")):
        page.get_by_role("link", name=link).click()
        expect(page.get_by_role("heading", name=link)).to_be_visible()
        settle(page)
        page.get_by_role("group", name=pane, exact=True).press("ArrowRight")
        expect(page.locator(".view .card")).to_be_visible()
        assert not serious_faults(page)
    page.get_by_role("tab", name="Text", exact=True).click()
    expect(page.get_by_role("group", name="What the model receives")).to_be_visible()
    assert not serious_faults(page)


def test_chat_on_a_phone_by_keyboard(server, visit):
    page = visit(f"{server}/chat", viewport={"width": 390, "height": 800})
    expect(page.locator(".st-key-chat_summary")).to_be_in_viewport(ratio=1)
    first = page.get_by_role("textbox", name="Message 1")
    first.press("Tab")
    expect(page.get_by_role("button", name="Remove message 1")).to_be_focused()
    page.keyboard.press("Enter")
    expect(first).to_have_value("What should I see in Lisbon?")
