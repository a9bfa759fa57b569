"""Builds the built-in decision model from the examples in `data/`. Run `make model`."""
