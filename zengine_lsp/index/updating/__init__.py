"""Keeps the catalog in line with the files."""
