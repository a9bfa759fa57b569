"""Real VS Code for a browser: code-server with the packaged extension, and Chromium."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import tomlkit
from playwright.sync_api import sync_playwright

from tests.support.environment import PATIENT, REPOSITORY, ZENGINE, clean_environment
from tests.support.model_server.server import MODEL

VSIX = REPOSITORY / "editors/vscode/dist/zengine.vsix"

SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.formatOnSave": True,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "files.trimTrailingWhitespace": True,
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.banner": "never",
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "typescript.disableAutomaticTypeAcquisition": True,
    "workbench.enableExperiments": False,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "workbench.welcomePage.walkthroughs.openOnInstall": False,
}

_START_TRIES = 4

_CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    # Nothing but loopback can be reached.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class CodeServer:
    """Runs on a free loopback port, with a home of its own, for the length of a `with` block."""

    def __init__(self, home):
        self.home = home
        self.environment = clean_environment(home) | PATIENT | {"EXTENSIONS_GALLERY": "{}"}
        self.settings = Path(self.environment["ZENGINE_CONFIG_DIR"], "settings.toml")

    def __enter__(self):
        assert VSIX.exists(), "Run `npm run package` in editors/vscode first."
        data = self.home / "vscode"
        # The window is a remote one, so the server's command is a setting of the machine.
        machine = {"zengine.serverCommand": [*ZENGINE, "lsp"]}
        for scope, settings in (("User", SETTINGS), ("Machine", machine)):
            (data / scope).mkdir(parents=True)
            (data / scope / "settings.json").write_text(json.dumps(settings))
        command = [
            *self._launcher(),
            *("--user-data-dir", str(data)),
            *("--extensions-dir", str(self.home / "extensions")),
        ]
        subprocess.run(
            [*command, "--install-extension", str(VSIX)],
            env=self.environment,
            check=True,
            capture_output=True,
        )
        options = "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check"
        log = self.home / "code-server.log"
        # code-server gives its own child a few seconds to start, which a loaded machine can miss.
        for _ in range(_START_TRIES):
            with log.open("w") as output:
                self._process = psutil.Popen(
                    [*command, *options.split()], env=self.environment, stdout=output, stderr=output
                )
            self.url = self._wait_for_address(log)
            if self.url:
                return self
        raise AssertionError(f"code-server ended:\n{log.read_text()}")

    def __exit__(self, *exception):
        processes = [self._process, *self._process.children(recursive=True)]
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()

    def language_servers(self):
        """The `zengine lsp` processes that this code-server's windows started."""
        found = []
        for process in self._process.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.cmdline()[-1:] == ["lsp"]:
                    found.append(process)
        return found

    @contextlib.contextmanager
    def stalled(self):
        """The language servers answer nothing until the block ends."""
        servers = self.language_servers()
        for server in servers:
            server.suspend()
        try:
            yield
        finally:
            for server in servers:
                with contextlib.suppress(psutil.NoSuchProcess):
                    server.resume()

    def use_model(self, model, key_variable=None):
        """Chats that are opened from now on talk to this scripted model."""
        provider = {"kind": "openai_chat", "base_url": f"{model.url}/v1"}
        if key_variable:
            provider["api_key_env"] = key_variable
        settings = {"provider": provider, "model": {"main": MODEL, "context_window": 1_000_000}}
        self.settings.parent.mkdir(exist_ok=True)
        self.settings.write_text(tomlkit.dumps(settings))

    def _launcher(self):
        program = shutil.which("code-server", path=self.environment["PATH"])
        assert program, "code-server is not installed. `make test` installs it."
        # conda-forge's launcher works neither through a link nor without its own Node on PATH.
        prefix = Path(program).resolve().parents[1]
        entry = prefix / "share/code-server/out/node/entry.js"
        return [str(prefix / "bin/node"), str(entry)] if entry.exists() else [program]

    def _wait_for_address(self, log):
        while not (found := re.search(r"listening on (http://[\d.:]+)/", log.read_text())):
            with contextlib.suppress(psutil.TimeoutExpired):
                self._process.wait(timeout=0.05)
                return None
        return found[1]


@contextlib.contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "Chromium is not installed. `make test` installs it."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_CHROMIUM_ARGUMENTS)
