"""Pure parsers: shell lines, path patterns and permission rules."""
