"""Agents that the model starts: each has its own history, and meets the same gate."""
