from tokcore.ui import audit, picker, shell, widgets
from tokcore.ui.chat import draft
from tokcore.ui.corpus import source

shell.enter()
widgets.heading("Audit", "Find the broken rows of a training set, and download the rest.")

draft.keep()  # the template is Chat's
tokenizer = picker.pick_one()
corpus = source.pick_corpus(audit.KEY, examples=True)

if corpus and tokenizer and (result := audit.run(corpus, tokenizer)):
    audit.summary(result)
    audit.findings(result)
    audit.lengths(result)
    audit.rows(result)
