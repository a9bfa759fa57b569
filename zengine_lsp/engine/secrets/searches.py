"""The config files outside the workspace from which a search may print a line."""

from collections.abc import Callable
from pathlib import Path

from zengine_lsp.protocol.access import Access
from zengine_lsp.secrets.config_files import format_of
from zengine_lsp.tools.shell.exposure import printed_folders
from zengine_lsp.tools.shell.protected_lines import files_below


def searched_config_files(access: Access, is_in_workspace: Callable[[Path], bool]) -> list[Path]:
    """It blocks."""
    folders = access.reads if access.tool == "Grep" else printed_folders(access)
    files = (path for it in folders if not is_in_workspace(it.real) for path in files_below(it))
    return [path for path in files if format_of(path.name) not in (None, "data")]
