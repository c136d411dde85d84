import csv
import io
import json
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.harness import running, settle
from tests.browser.view import box, choose, copied, downloaded, expect_in_table, paste, press
from tests.support.tokenizers import BERT_UNCASED, load, native, reference_ids

MARKUP = '<img src=/probe onerror="alert(1)"> ![](/probe) <script>alert(1)</script>'


def expect_count(page, text, name="llama-3"):
    expect(page.get_by_test_id("token-count")).to_have_text(str(len(reference_ids(name, text))))
    expect(page.locator(".view.stale")).to_have_count(0)


def shown(page):
    return page.locator(".tokens").first.text_content()


def test_typing(server, visit):
    page = visit(server)
    expect_count(page, box(page).input_value())

    # Fast, and in the middle of the text, where a moved caret would show.
    sentence = "Quick brown foxes jump over 13 lazy dogs. "
    box(page).fill("[]")
    box(page).press("ArrowLeft")
    page.keyboard.type(sentence * 2, delay=4)
    expect_count(page, f"[{sentence * 2}]")
    assert box(page).input_value() == shown(page) == f"[{sentence * 2}]"

    # An input method's composition survives the server's answer, and the rerun after a pause.
    box(page).fill("a")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send(
        "Input.imeSetComposition", {"text": "ねこ", "selectionStart": 2, "selectionEnd": 2}
    )
    expect_in_table(page, "ね")
    keyboard.send("Input.insertText", {"text": "猫"})
    expect_count(page, "a猫")
    assert box(page).input_value() == "a猫"

    choose(page, "Examples", "Several scripts")
    expect(page.locator(".tokens")).to_contain_text("النهر بارد")
    first, second = (
        page.locator(".token", has_text=s).first.bounding_box() for s in ("هر", "اليوم")
    )
    assert first["x"] > second["x"]
    box(page).press("Control+Z")
    expect_count(page, "a猫")
    press(page, "Random")
    expect(box(page)).not_to_have_value("a猫")
    expect_count(page, box(page).input_value())

    # A tab that is not the table follows the text too.
    page.get_by_role("tab", name="Decode").click()
    expect(page.get_by_role("textbox", name="Ids")).to_be_visible()
    box(page).fill("to the decoder")
    ids = json.dumps(reference_ids("llama-3", "to the decoder"))
    expect(page.get_by_role("textbox", name="Ids")).to_have_value(ids)

    # The text follows even when the page is left in mid-word.
    box(page).fill("")
    page.keyboard.type("gone in a moment")
    page.get_by_role("link", name="Compare").dispatch_event("click")
    expect(page.locator(".cell").first).to_have_text("gone")
    expect(page.locator(".cell").last).to_have_text(" moment")
    assert box(page).input_value() == "gone in a moment"


def test_pasting_pointing_and_copying(server, visit):
    page = visit(server)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    paste(page, MARKUP)
    expect_count(page, MARKUP)
    assert shown(page) == MARKUP

    text = "ok 🦊!"
    ids = reference_ids("llama-3", text)
    paste(page, text)
    assert json.loads(copied(page, "Copy ids", "Copied")) == ids
    expect(page.locator(".counts dd")).to_have_text([str(len(ids)), "5", "8", "1.000", "0%"])
    page.locator(".tokens [data-tokens='3']").hover()
    expect(page.locator(".ids .lit")).to_have_text(list(map(str, ids[1:4])))
    expect(page.locator(".card")).to_contain_text("U+1F98A")
    expect(page.locator(".card")).to_contain_text("20 f0 9f")
    page.locator(".ids span").last.hover()
    expect(page.locator(".tokens .lit")).to_have_text("!")
    box(page).press("Tab")
    expect(page.locator(".ids .lit")).to_have_text(str(ids[0]))
    page.keyboard.press("ArrowRight")
    expect(page.locator(".tokens .lit")).to_have_text(" 🦊")
    page.keyboard.press("Escape")
    expect(page.locator(".card")).to_be_hidden()

    rows = csv.DictReader(io.StringIO(downloaded(page, "Download CSV")))
    assert [int(row["id"]) for row in rows] == ids

    # Line ends are kept through an edit, though the box cannot hold them.
    paste(page, "a\r\nb\r\n")
    page.keyboard.type("c")
    expect_count(page, "a\r\nb\r\nc")
    assert shown(page) == "a\r\nb\r\nc"
    press(page, "Change them to LF")
    expect_count(page, "a\nb\nc")
    assert shown(page) == "a\nb\nc"

    box(page).evaluate("box => { box.value = 'a\\ud800'; box.dispatchEvent(new Event('input')) }")
    expect(page.locator(".notes")).to_contain_text("1 lone surrogate")
    assert shown(page) == "a\ufffd"

    # Only what is in sight is drawn, and all of it can be reached.
    long = "".join(f"Line {number} of a long text.\n" for number in range(4000)) + "finish"
    paste(page, long)
    expect_count(page, long)
    expect(page.locator(".tokens .token").last).to_be_in_viewport()
    for top, line in [(0, "Line 0 "), (60_000, "Line 2001 "), (10**7, "finish")]:
        page.locator(".tokens").evaluate("(box, top) => box.scrollTo(0, top)", top)
        expect(page.locator(".tokens")).to_contain_text(line)
        assert page.locator(".tokens .token, .ids span").count() < 1000
    press(page, "Copy link")
    expect(page.locator(".status")).to_contain_text("too long for a link")
    assert not [url for url in requests if "probe" in url]


def test_a_link_restores_the_text_tokenizer_and_switches(server, visit):
    load(BERT_UNCASED)
    text = "Héllo \x00 𓀀 [SEP] #&=+%\r\nend"
    page = visit(f"{server}/?tokenizer={BERT_UNCASED}#{urlencode({'text': text})}")
    expect_count(page, text, BERT_UNCASED)
    for look, part in [("rewritten", "Héllo"), ("dropped", "\x00"), ("unknown", "𓀀")]:
        assert page.locator(f".tokens .{look}").first.text_content() == part
    expect(page.locator(".tokens .special")).to_have_text("[SEP]")
    for switch in ("Add special tokens", "Parse special tokens", "Show whitespace"):
        page.get_by_text(switch, exact=True).click()
        settle(page)
    expect(page.locator(".view.whitespace")).to_be_visible()
    link = copied(page, "Copy link", "Copied a link")
    assert urlsplit(link).query == urlencode({"tokenizer": BERT_UNCASED})

    other = visit(link)
    expect(other.locator(".view.whitespace")).to_be_visible()
    literal = native(BERT_UNCASED).encode(text.replace("[SEP]", "[ SEP ]"))
    assert json.loads(copied(other, "Copy ids", "Copied")) == literal.ids
    assert shown(other) == text
    assert "#" not in other.url

    other.goto(link[: link.index("end")])
    expect(other.get_by_text("The link was cut short")).to_be_visible()


def test_a_click_that_arrives_with_the_pause_in_typing_is_not_lost(server, visit):
    page = visit(server)
    hold_the_pause = """() => {
        const later = setTimeout;
        window.setTimeout = (act, ms) => (ms === 600 ? void (window.pause = act) : later(act, ms));
    }"""
    page.evaluate(hold_the_pause)
    box(page).fill("one two")
    page.wait_for_function("!!window.pause")
    settle(page)
    # With the pause's own message gone, the click's brings it, as when the server merges the two.
    pause_unsent = """() => new Promise((done) => {
        const { send } = WebSocket.prototype;
        WebSocket.prototype.send = () => done(void (WebSocket.prototype.send = send));
        pause();
    })"""
    page.evaluate(pause_unsent)
    page.get_by_role("tab", name="Decode").click()
    expect(page.locator(".st-key-decoded_text code")).to_have_text("one two", timeout=15_000)


@pytest.mark.slow
def test_under_a_sub_path_on_plain_http_with_a_low_limit(browser, visit):
    settings = {"STREAMLIT_SERVER_BASE_URL_PATH": "a/b", "TOKCORE_LIMIT_EDITOR_CHARACTERS": "20"}
    with running(env=settings) as (url, *_):
        page = visit(f"{url}/a/b/")
        page.evaluate(
            "window.realClipboard = navigator.clipboard; delete Navigator.prototype.clipboard"
        )
        box(page).fill("x" * 21)
        expect(page.locator(".notes")).to_contain_text("at 21 characters, is past the limit of 20")
        expect(page.get_by_test_id("token-count")).to_have_text("–")
        expect(page.get_by_role("button", name="Download CSV")).to_be_hidden()
        box(page).press("Backspace")
        expect_count(page, "x" * 20)
        expect_in_table(page, "xxxx")
        link = copied(page, "Copy link", "Copied a link")
        assert link.startswith(f"{url}/a/b")
        expect(box(visit(link))).to_have_value("x" * 20)
