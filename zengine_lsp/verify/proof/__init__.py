"""Whether the tests bear on a change: what became of them, and which fail without it."""
