"""The tools that read and change one file."""
