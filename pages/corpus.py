import streamlit as st

from tokcore.ui import picker, shell, state, widgets
from tokcore.ui.corpus import conversations, job, results, source

shell.enter()
widgets.heading("Corpus", "See which tokenizer is best for your data, and why.")

tokenizers = picker.pick_many()
corpus = source.pick_corpus(job.KEY, grouped=True)

if corpus and tokenizers and corpus.options.conversation_column:
    conversations.show(corpus, tokenizers)
elif corpus and tokenizers:
    with st.container(horizontal=True, vertical_alignment="center"):
        _, add_special, parse_special = state.show_switches(whitespace=False)
        source.offer_rereading(job.KEY)
    if counted := job.counts(corpus, tokenizers, add_special, parse_special):
        results.show(*counted)
