"""What users add to the agent: hooks, commands, skills, subagents and MCP servers."""
