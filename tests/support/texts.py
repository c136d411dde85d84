"""Generated text that is hard on tokenizers."""

from hypothesis import strategies as st

AWKWARD = [
    *"ab AB 1.,'\n\t\r\x00\x01\x04\x1d\x85\xa0é½…ﬁª´İΣß猫が𓀀🦊▁",
    *"\u200b\u200d\u0301\u0323\ufeff\ufffd\U00040000",
    *("ก้", "한", "مرحبا", "नमस्ते", "👩🏽‍💻", "🇫🇷"),
    *("hello", " the", "   ", "'s", "1234"),
]
SPECIAL = ["</s>", "<s>", "<unk>", "[UNK]", "[SEP]", "<|endoftext|>", "<|eot_id|>", "[INST]"]


def texts(special=True):
    """Any Unicode, with a bias towards what has gone wrong before."""
    parts = st.sampled_from(AWKWARD + SPECIAL * special) | st.characters(codec="utf-8")
    return st.lists(parts, max_size=24).map("".join)
