"""What `keystroke` measures against: a plain Streamlit page that draws one span a token."""

from xml.etree.ElementTree import Element, SubElement, tostring

import streamlit as st

import tokcore
from tokcore.charts.colours import PALETTE

tokenizer = st.session_state.get("tokenizer") or tokcore.load(st.query_params["tokenizer"])
st.session_state.tokenizer = tokenizer
st.title("Plain")
text = st.text_area("Text")
page = Element("div", {"class": f"characters-{len(text)}"})
for number, token in enumerate(tokenizer.tokenize(text).tokens):
    SubElement(page, "span", style=f"background:{PALETTE[number % 6]}55").text = token.text
st.html(tostring(page, "unicode", "html"))
