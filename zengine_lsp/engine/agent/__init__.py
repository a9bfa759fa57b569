"""The agent loop, and the turns and subagents that run on it."""
