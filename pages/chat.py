import streamlit as st

from tokcore.operations.chat import sandbox
from tokcore.ui import picker, shell, widgets
from tokcore.ui.chat import draft, editor, results

shell.enter()
widgets.heading("Chat", "See exactly what a chat model receives, and what it is trained on.")

inputs, outputs = st.columns([2, 3], gap="medium")
mine = draft.current()
results.keep_tab()
with inputs:
    tokenizer = picker.pick_one()
    settings = editor.show(mine, tokenizer)

if tokenizer:
    with outputs, widgets.contained():
        result = results.compute(mine, tokenizer, settings)
        results.summary(result)
        results.warnings(result)
        late = st.container()
        results.details(result, mine)
        with late:
            results.auto_check(result, mine)

if tokenizer and (tokenizer.info.chat_templates or mine.templates):
    sandbox.warm()
