"""Slash commands: the built-in ones, the catalog, and the turn that a prompt command starts."""
