"""The one process supervisor, below which commands, hooks, MCP servers and the sidecar all run."""
