"""The tools that run commands, and what a command line would touch."""
