"""What the pages, the command line and the library do with tokenizers."""
