"""The tokenizer in a GGUF file, as llama.cpp reads it, run on the other libraries."""
