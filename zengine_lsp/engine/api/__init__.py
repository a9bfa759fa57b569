"""The two objects that adapters talk to: an `Engine` for a project, and a `Chat` for each chat."""
