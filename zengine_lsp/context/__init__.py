"""What goes into a model request, as pure functions."""
