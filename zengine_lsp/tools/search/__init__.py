"""The tools that find files, text and symbols."""
