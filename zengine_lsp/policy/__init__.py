"""The permission rules, as pure functions."""
