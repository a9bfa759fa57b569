"""The rules of a plan, as pure functions."""
