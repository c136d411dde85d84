"""Encoding many texts into flat arrays, on the fastest engine that gives the reference's ids."""
