"""The one error that the workspace raises."""


class WorkspaceError(Exception):
    """A file or a process could not be used. The message names the cause and the fix."""
