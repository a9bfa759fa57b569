"""The user's files as they see them: on disk, in editor buffers, in git and in checkpoints."""
