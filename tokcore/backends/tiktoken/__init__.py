"""OpenAI's tiktoken library, which also runs Llama 3, Llama 4 and Tekken."""
