"""Repairs the names and types in a model's call, and builds the schemas that it is shown."""
