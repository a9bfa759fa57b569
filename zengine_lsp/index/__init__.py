"""One index of the workspace: its paths, words, definitions and references."""
