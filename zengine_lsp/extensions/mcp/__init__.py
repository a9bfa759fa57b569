"""MCP servers: starting them, and their tools, prompts and resources."""
