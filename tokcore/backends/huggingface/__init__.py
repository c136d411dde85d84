"""Hugging Face's `tokenizers` library, and transformers' readings of its files."""
