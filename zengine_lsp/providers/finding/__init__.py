"""Finds a model to talk to, from the settings, the environment and local servers."""
