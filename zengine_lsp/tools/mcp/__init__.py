"""MCP servers' tools and resources, as tools of the agent."""
