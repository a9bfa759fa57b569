"""Builds the view of each seam from the chat, and carries out the advice that comes back."""
