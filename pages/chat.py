import streamlit as st

from tokcore.operations.chat import sandbox
from tokcore.ui import picker, shell, widgets
from tokcore.ui.chat import draft, editor, results

shell.enter()
widgets.heading("Chat", "See exactly what a chat model receives, and what it is trained on.")

# Two rows, so that on a phone the counts come first, and any problem right after the editor.
choice, counts = st.columns([2, 3], gap="medium")
inputs, outputs = st.columns([2, 3], gap="medium")
mine = draft.current()
results.keep_tab()
with choice:
    tokenizer = picker.pick_one()
with inputs:
    settings = editor.show(mine, tokenizer)
draft.keep()

result = None
if tokenizer:
    with outputs, widgets.contained():
        result = results.compute(mine, tokenizer, settings)
with counts:
    results.summary(result)
if result is not None:
    with outputs, widgets.contained():
        results.warnings(result)
        late = st.container()
        results.details(result, mine)
        with late:
            results.auto_check(result, mine)

if tokenizer and (tokenizer.info.chat_templates or mine.templates):
    sandbox.warm()
