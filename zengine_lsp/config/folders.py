"""Where the user's settings and Z Engine's own data are kept."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from zengine_lsp.system.paths import real_path

_APPLICATION = "z-engine"


class Folders(Struct, frozen=True):
    config: Path
    data: Path

    @property
    def sign_ins(self) -> Path:
        """The folder of the tokens for MCP servers."""
        return self.data / "mcp-sign-ins"


def find_folders(environment: Mapping[str, str]) -> Folders:
    """The two folders, by their real paths. Neither is created."""
    config = environment.get("ZENGINE_CONFIG_DIR", "").strip()
    data = environment.get("ZENGINE_DATA_DIR", "").strip()
    if not config or not data:
        import platformdirs

        config = config or platformdirs.user_config_dir(_APPLICATION, appauthor=False, roaming=True)
        data = data or platformdirs.user_data_dir(_APPLICATION, appauthor=False)
    return Folders(real_path(Path(config).expanduser()), real_path(Path(data).expanduser()))


def claude_folder(environment: Mapping[str, str]) -> Path:
    """Where Claude Code keeps the user's own set-up, which is read here too."""
    return Path(environment.get("CLAUDE_CONFIG_DIR", "").strip() or "~/.claude").expanduser()
