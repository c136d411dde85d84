"""The only importers of tokenizers, transformers, sentencepiece, tiktoken and makers' packages."""
