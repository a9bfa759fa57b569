"""Chat journals on disk."""
