"""A tokenizer that the caller has already loaded with transformers."""

from hashlib import sha256

from tokcore.backends.config import ROLES, Config
from tokcore.backends.huggingface import tokenizer as huggingface
from tokcore.backends.info import Info, Tokenizer
from tokcore.errors import TokcoreError, library_errors


def from_transformers(tokenizer: object) -> Tokenizer:
    """A copy, since tokcore switches off the padding and truncation that the caller relies on."""
    from transformers import TokenizersBackend

    if not isinstance(tokenizer, TokenizersBackend):
        raise TokcoreError(
            f"A {type(tokenizer).__name__} is not a tokenizer that tokcore can read. Pass one from "
            "AutoTokenizer that runs on the tokenizers library, or a name that tokcore.load takes."
        )
    name = tokenizer.name_or_path or type(tokenizer).__name__
    roles = {f"{role}_token": getattr(tokenizer, f"{role}_token") for role in ROLES}
    with library_errors(f"{name} cannot be read", "Pass its name or path instead."):
        data = tokenizer.backend_tokenizer.to_str().encode()
        digest = sha256(data).hexdigest()
        info = Info(name, "transformers", digest, f"{name}@{digest}")
        return huggingface.from_json(data, Config(roles, {}, {}, None), info)
