"""The names under which the engine still imports the platform layer's file writing."""

from zengine_lsp.system.files import temporaries_beside as left_beside
from zengine_lsp.system.files import write_file as write_bytes

__all__ = ["left_beside", "write_bytes"]
