"""Model APIs, streamed over httpx."""
