"""Finds secrets and puts placeholders in their place. Nothing here needs a model.

A secret is found by its form or the name that it is assigned to (`detection`), or because a config
file or the environment holds its value (`known`). `redactor` replaces it, and `restoring` puts it
back into a file that the model edited.
"""
