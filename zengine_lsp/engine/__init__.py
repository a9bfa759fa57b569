"""Chats, turns, the gate and the broker of cards."""
