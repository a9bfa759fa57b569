"""Model APIs, streamed over httpx2."""
