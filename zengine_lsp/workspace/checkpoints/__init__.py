"""Copies of files from before the agent changed them, and the ways back to those copies."""
