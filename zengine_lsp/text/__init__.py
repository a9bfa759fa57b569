"""Text as such: its lines, its differences, and how it is worded and shown."""
