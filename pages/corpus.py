import streamlit as st

from tokcore.ui import picker, shell, widgets
from tokcore.ui.corpus import conversations, job, results, source

shell.enter()
widgets.heading("Corpus", "Which tokenizer is best for your data, and why.")

tokenizers = picker.pick_many()
corpus = source.pick_corpus(job.KEY, grouped=True)

if corpus and tokenizers and corpus.options.conversation_column:
    conversations.show(corpus, tokenizers)
elif corpus and tokenizers:
    with st.container(horizontal=True, vertical_alignment="center"):
        add_special = st.toggle(
            "Add special tokens",
            key="corpus_add_special",
            persist_state="session",
            help="Count each document's BOS, EOS or CLS too. Ratios leave them out.",
        )
        parse_special = st.toggle(
            "Parse special tokens",
            value=True,
            key="corpus_parse_special",
            persist_state="session",
            help="Read a typed `<|endoftext|>` as its control token.",
        )
        if source.is_on_disk(job.KEY):
            st.button("Read the files again", on_click=source.look_again, args=(job.KEY,))
    if counted := job.counts(corpus, tokenizers, add_special, parse_special):
        results.show(*counted)
