"""A git worktree that belongs to one chat: making it, finding its changes, and removing it."""
