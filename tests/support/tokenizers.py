"""Real tokenizers, loaded once, and the reference libraries' own versions of them."""

import tempfile
from base64 import b64encode
from functools import cache
from importlib.resources import files
from pathlib import Path

import pytest

import tokcore
from tests.support.data import FAMILIES, real_family, shared

GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-cased"
BERT_UNCASED = "google-bert/bert-base-uncased"
BERT_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
BERT_NER = "dslim/bert-base-NER"
ROBERTA = "FacebookAI/roberta-base"
XLMR = "FacebookAI/xlm-roberta-base"
XLMR_MODEL = f"{XLMR}:sentencepiece.bpe.model"
T5 = "google-t5/t5-small"
T5_MODEL = f"{T5}:spiece.model"
WHISPER = "openai/whisper-tiny"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Stands for GPT-2's vocabulary as a rank file, since tiktoken's own copy needs a download.
GPT2_RANKS = "GPT-2's vocabulary as a tiktoken encoding"

EMBEDDED = ["llama-3", "llama-4", "mistral-tekken", "mixtral-8x7b"]
OPENAI = ["o200k_base", "o200k_harmony", "cl100k_base", "p50k_base", "p50k_edit"]
HUB = [
    GPT2,
    BERT,
    BERT_UNCASED,
    BERT_MULTILINGUAL,
    BERT_NER,
    ROBERTA,
    XLMR,
    T5,
    WHISPER,
    MINILM,
    SMOLLM,
]
EVERY = [*EMBEDDED, *OPENAI, *HUB, XLMR_MODEL, T5_MODEL, f"auto:{SMOLLM}"]
# One of each kind of pipeline, across the three backends.
VARIED = ["llama-3", "mixtral-8x7b", GPT2, SMOLLM, BERT_UNCASED, T5, T5_MODEL]

MIXTRAL_FILE = Path(str(files("mistral_common") / "data/tokenizer.model.v1"))
TEKKEN_FILE = Path(str(files("mistral_common") / "data/tekken_240718.json"))


@cache
def load(name):
    """As `tokcore.load`, but skips where the files are out of reach."""
    if name == GPT2_RANKS:
        with tempfile.TemporaryDirectory() as folder:
            return tokcore.load(write_gpt2_ranks(Path(folder) / "gpt2.tiktoken"))
    if name in FAMILIES:
        return tokcore.load(real_family(name))
    if name in OPENAI:
        shared("data/tiktoken-cache")
    try:
        return tokcore.load(name)
    except tokcore.LoadError as error:
        if error.reason == "offline":
            pytest.skip(f"needs the Hugging Face hub for {name}")
        raise


def hub_file(repo, file):
    from huggingface_hub import hf_hub_download

    load(repo)
    return Path(hf_hub_download(repo, file))


def write_gpt2_ranks(path):
    from tiktoken.load import data_gym_to_mergeable_bpe_ranks

    ranks = data_gym_to_mergeable_bpe_ranks(
        str(hub_file(GPT2, "merges.txt")), str(hub_file(GPT2, "vocab.json"))
    )
    path.write_bytes(b"".join(b"%s %d\n" % (b64encode(t), r) for t, r in ranks.items()))
    return path


@cache
def native(name):
    """The reference library's or the maker's own object, built without tokcore."""
    load(name)
    if name in ("llama-3", "llama-4"):
        from importlib import import_module

        return import_module(f"llama_models.llama{name[-1]}.tokenizer").Tokenizer.get_instance()
    if name in ("mistral-tekken", "mixtral-8x7b"):
        from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

        maker = MistralTokenizer.v3(is_tekken=True) if "tekken" in name else MistralTokenizer.v1()
        return maker.instruct_tokenizer.tokenizer
    if name in OPENAI:
        import tiktoken

        return tiktoken.get_encoding(name)
    if name.endswith(".model"):
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_file=str(hub_file(*name.split(":"))))
    if name.startswith("auto:") or name == BERT_NER:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(name.removeprefix("auto:")).backend_tokenizer
    import tokenizers

    if name in FAMILIES:
        return tokenizers.Tokenizer.from_file(str(real_family(name) / "tokenizer.json"))
    tokenizer = tokenizers.Tokenizer.from_file(str(hub_file(name, "tokenizer.json")))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def reference_ids(name, text):
    """The reference's ids with none added. Only Mistral's and SentencePiece skip typed specials."""
    reference = native(name)
    if name.startswith("llama-"):
        return reference.encode(text, bos=False, eos=False, allowed_special="all")
    if name in EMBEDDED:
        return reference.encode(text, bos=False, eos=False)
    if name in OPENAI:
        return reference.encode(text, allowed_special="all")
    if name.endswith(".model"):
        return reference.encode(text)
    return reference.encode(text, add_special_tokens=False).ids
