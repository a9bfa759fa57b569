"""Hooks: the user's own commands, run at fixed moments of a chat."""
