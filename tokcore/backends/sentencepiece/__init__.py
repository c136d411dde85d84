"""Google's SentencePiece library."""
