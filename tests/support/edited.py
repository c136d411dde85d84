"""Real tokenizers with one edit each, and a text that shows the edit."""

import json
from functools import cache
from tempfile import NamedTemporaryFile

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

import tokcore
from tests.support.data import ROOT
from tests.support.tokenizers import GPT2, MIXTRAL_FILE, T5, native

ENGLISH = (ROOT / "tokcore/data/sample/parallel/English.txt").read_text("utf-8").splitlines()


def copy_of(name):
    return Tokenizer.from_str(native(name).to_str())


def loaded(tokenizer):
    """The library's object, as tokcore reads it from a file."""
    with NamedTemporaryFile(suffix=".json") as file:
        tokenizer.save(file.name)
        return tokcore.load(file.name)


@cache
def special_word():
    from gigatoken._load.sentencepiece import sentencepiece_to_tokenizer_json

    tokenizer = Tokenizer.from_str(sentencepiece_to_tokenizer_json(MIXTRAL_FILE.read_bytes()))
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Sequence(steps), None
    tokenizer.add_special_tokens(["USER"])
    return tokenizer, "USER hello " * 2000


@cache
def no_pattern():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(ENGLISH, trainer)
    return tokenizer, " ".join(ENGLISH * 20)


@cache
def added_piece():
    tokenizer = copy_of(T5)
    tokenizer.add_tokens(["▁tokenizer"])
    return tokenizer, "\n".join(ENGLISH * 90) + "\ntokenizer" * 5


@cache
def t5_score():
    spec = json.loads(native(T5).to_str())
    next(entry for entry in spec["model"]["vocab"] if entry[0] == "ization")[1] -= 6
    return Tokenizer.from_str(json.dumps(spec)), "categorization"


@cache
def gpt2_replace():
    tokenizer = copy_of(GPT2)
    tokenizer.normalizer = normalizers.Replace("e-mail", "email")
    return tokenizer, "Send an e-mail"
