"""What clients ask to draw, worked out from a chat or a project."""
