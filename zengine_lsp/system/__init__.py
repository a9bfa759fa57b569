"""The one platform layer: all that differs between Linux, macOS and Windows."""
