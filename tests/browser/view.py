"""Driving the token view as a visitor does."""

from playwright.sync_api import expect


def box(page):
    return page.get_by_role("textbox", name="Text", exact=True)


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, menu, item):
    press(page, menu)
    page.get_by_role("menuitem", name=item).click()


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    box(page).press("Control+A")
    box(page).press("Control+V")


def copied(page, button, remark):
    press(page, button)
    expect(page.locator(".view .status").first).to_contain_text(remark)
    return page.evaluate("(window.realClipboard ?? navigator.clipboard).readText()")


def expect_in_table(page, text):
    table = page.get_by_test_id("stDataFrame")
    table.scroll_into_view_if_needed()
    expect(table.locator("td", has_text=text).first).to_be_attached()


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_bytes().decode("utf-8-sig")
