from html.parser import HTMLParser

import pytest
from hypothesis import given, settings

from tests.support.texts import texts
from tests.support.tokenizers import SMOLLM, VARIED, load
from tokcore.operations.segments import tokens_html


class Page(HTMLParser):
    def __init__(self, tokenization):
        super().__init__()
        self.tags, self.text, self.ids = set(), "", []
        self.feed(tokens_html(tokenization))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "span":
            lines = dict(attributes)["title"].split("\n")
            self.ids += [int(line.partition(":")[0]) for line in lines]

    def handle_data(self, data):
        self.text += data


def test_markup_stays_text():
    text = '"><img src=x onerror=alert(1)> {{ 7 }} &amp;'
    page = Page(load("llama-3").tokenize(text))
    assert page.tags == {"div", "span", "small"}
    assert text in page.text


def test_a_split_character_shows_once_and_a_dropped_one_is_struck_out():
    page = Page(load(SMOLLM).tokenize("🦊a\x04b"))
    assert page.text.count("🦊") == 1 and {"sub", "del"} <= page.tags
    assert "1 character lost" in page.text


def test_a_long_text_is_cut_and_says_so():
    page = Page(load("llama-3").tokenize(" a" * 3000))
    assert len(page.ids) == 2000 and "3,000 tokens" in page.text


@pytest.mark.parametrize("name", VARIED)
@settings(max_examples=10)
@given(text=texts())
def test_every_token_shows_once(name, text):
    assert Page(load(name).tokenize(text, True)).ids == load(name).encode(text, True)
