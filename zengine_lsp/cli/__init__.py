"""The `zengine` command."""
