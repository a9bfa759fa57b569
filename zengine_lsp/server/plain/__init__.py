"""The agent for a client with no panel, made of standard LSP alone."""
