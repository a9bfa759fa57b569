"""The settings, permission rules and trust that are in force for a chat."""
