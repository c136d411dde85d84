"""The chat encoders in the makers' own packages."""
