"""Answers questions from the catalog: rankings, look-ups and the repository map."""
