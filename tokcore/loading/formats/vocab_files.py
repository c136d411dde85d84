"""BERT's and GPT-2's older files, which only transformers knows how to put together."""

from tokcore.loading.formats.format import Contents, Format

FORMAT = Format(
    "vocab.txt, vocab.json with merges.txt",
    preference=3,
    layouts=(("vocab.json", "merges.txt"), ("vocab.txt",)),
    recognises=lambda name, data: name in ("vocab.json", "vocab.txt"),
    build=Contents.through_transformers,
    needs_folder=True,
)
