"""A running turn's plan: its steps, its pauses and the user's edits."""
