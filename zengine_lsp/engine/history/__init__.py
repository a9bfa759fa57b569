"""Keeps an agent's history inside its model's window."""
