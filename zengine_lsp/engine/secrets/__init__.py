"""Keeps a chat's secrets out of its requests, and its placeholders out of files."""
