"""A tool call from the model's reply to its result."""
