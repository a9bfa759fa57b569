"""Shows a run's events, and puts its cards to the user."""
