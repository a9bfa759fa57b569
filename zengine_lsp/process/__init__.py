"""Runs commands: shells, background jobs, their output, their sandbox and their end."""
