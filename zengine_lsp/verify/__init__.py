"""A project's checks, what their runs prove, and the badge that follows from it."""
