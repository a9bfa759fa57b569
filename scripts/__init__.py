"""Tools for working on Z Engine. They are not part of the package."""
