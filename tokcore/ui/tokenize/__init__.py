"""The parts of the Tokenize page."""
