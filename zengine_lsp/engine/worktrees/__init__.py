"""A chat in a git worktree of its own: starting it, applying its work, and discarding it."""
