"""The models in this machine's Ollama store, read from its files. No server is asked."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from tokcore.errors import LoadError, library_errors
from tokcore.loading.access import Access

PREFIX = "ollama:"
GO_TEMPLATE_NOTE = (
    "Ollama has a Go template for this model, which is not rendered here. Chat uses the Jinja "
    "template in the GGUF file, if it has one, so Ollama's prompts can differ."
)

_LAYER = "application/vnd.ollama.image."
# A user's own store, and those of the Linux service.
_STORES = ("~/.ollama/models", "/usr/share/ollama/.ollama/models", "/var/lib/ollama")
_LISTED = 8


def installed() -> dict[str, Path]:
    """Return each model's manifest, by the name that `ollama list` shows."""
    chosen = os.environ.get("OLLAMA_MODELS")
    found: dict[str, Path] = {}
    for store in [chosen] if chosen else _STORES:
        with suppress(OSError):
            manifests = Path(os.path.expanduser(store), "manifests")  # noqa: PTH111
            for manifest in sorted(manifests.glob("*/*/*/[!.]*")):
                found.setdefault(_shortest("{}/{}/{}:{}".format(*manifest.parts[-4:])), manifest)
    return found


def _shortest(name: str) -> str:
    return name.removeprefix("registry.ollama.ai/").removeprefix("library/")


def find(name: str, access: Access) -> tuple[Path, tuple[str, ...]]:
    """Return a model's GGUF file, and what to note about it."""
    if not access.trusted:
        raise LoadError(
            "Only this machine's owner may read its Ollama models. Upload the start of the "
            "model's GGUF file instead.",
            "forbidden",
        )
    manifest = _manifest(name)
    with library_errors(f"Ollama's record of {name} is damaged", "Pull it again.", LoadError):
        layers = json.loads(manifest.read_bytes())["layers"] or []
        digests = {layer["mediaType"].removeprefix(_LAYER): layer["digest"] for layer in layers}
        if "model" not in digests:
            raise LoadError(
                f"Ollama keeps no GGUF file for {name}, as for a cloud model. Name the repo that "
                "it comes from.",
                "no-tokenizer",
            )
        if not re.fullmatch("sha256:[0-9a-f]{64}", digests["model"]):
            raise ValueError("its digest is not a SHA-256")
        blob = manifest.parents[4] / "blobs" / digests["model"].replace(":", "-")
        if not blob.is_file():
            raise ValueError("the model's file is missing")
    return blob, (GO_TEMPLATE_NOTE,) if "template" in digests else ()


def _manifest(name: str) -> Path:
    models = installed()
    tagged = name if ":" in name.rpartition("/")[2] else f"{name}:latest"
    for known, manifest in models.items():
        if known.lower() == _shortest(tagged.lower()):
            return manifest
    family = tagged.lower().rpartition(":")[0]
    nearest = sorted(models, key=lambda known: not known.lower().startswith(family))[:_LISTED]
    advice = f"It has {', '.join(nearest)}." if models else "If it is elsewhere, set OLLAMA_MODELS."
    raise LoadError(
        f"{tagged} was not found in Ollama's store. {advice} To get it, run `ollama pull {name}`.",
        "not-found",
    )
