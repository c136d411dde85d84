"""The Chat page, and conversations in corpus statistics."""
