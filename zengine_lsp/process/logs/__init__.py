"""Finds the failures in a long output, and cuts it down around them."""
