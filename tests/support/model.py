"""A real language model, for the tests that need `generate`."""

from functools import cache
from importlib.util import find_spec

import pytest

from tests.support.tokenizers import load

MODEL = "distilbert/distilgpt2"
EOS = 50256
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs torch, to run a model")


@cache
def model_tokenizer():
    from transformers import AutoTokenizer

    load(MODEL)
    return AutoTokenizer.from_pretrained(MODEL, pad_token="<|endoftext|>", padding_side="left")


@cache
def _model():
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(MODEL)


def generate(prompts, **options):
    import torch

    inputs, model = model_tokenizer()(prompts, return_tensors="pt", padding=True), _model()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    return model.generate(**inputs, max_new_tokens=4, pad_token_id=EOS, **options)
