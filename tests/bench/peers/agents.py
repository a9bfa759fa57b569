"""How each agent is started, kept from the network, and made to read and to edit."""

import json
import os
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tests.bench.peers.install import Cache
from tests.bench.peers.model import Json, Step, has_tools

Scenario = Literal["hi", "task", "read", "edit"]
ROUNDS = 30
_FEATURES_OFF = "decisions.enabled = false"
PROMPTS = {
    "hi": "hi",
    "task": "What does the function get_03 return?",
    "read": "Read the modules",
    "edit": "Update app.py",
}


@dataclass(frozen=True)
class Launch:
    command: list[str | Path]
    variables: dict[str, str] = field(default_factory=dict)
    typed: str = ""

    def environment(self, home: Path) -> dict[str, str]:
        usual = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        return usual | self.variables


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def module(number: int) -> str:
    return f"module_{number:02}.py"


@dataclass(frozen=True)
class Agent(ABC):
    name: str
    cache: Cache

    @abstractmethod
    def launch(self, scenario: Scenario, home: Path, url: str) -> Launch:
        """Writes its settings into `home`."""

    @abstractmethod
    def read(self, path: Path) -> list[Step]: ...

    @abstractmethod
    def edit(self, path: Path, old: str, new: str) -> Step: ...

    def opening(self, scenario: Scenario) -> list[Step]:
        """What its model has to do before the timed rounds."""
        return []

    def is_main(self, body: Json) -> bool:
        return has_tools(body)


@dataclass(frozen=True)
class ZEngine(Agent):
    settings: str = ""

    @property
    def has_features(self) -> bool:
        return _FEATURES_OFF not in self.settings

    def launch(self, scenario: Scenario, home: Path, url: str) -> Launch:
        return self.starting(["run", "--mode", "bypass", PROMPTS[scenario]], home, url)

    def starting(self, arguments: list[str], home: Path, url: str, settings: str = "") -> Launch:
        write(home / "config/settings.toml", f"{settings}\n{self.settings}")
        variables = {
            "ZENGINE_CONFIG_DIR": str(home / "config"),
            "ZENGINE_PROVIDER": "openai_chat",
            "ZENGINE_BASE_URL": url,
            "ZENGINE_MODEL": "scripted",
            "ZENGINE_API_KEY": "scripted-model-key",
        }
        return Launch([self.cache.zengine / "bin/zengine", *arguments], variables)

    def opening(self, scenario: Scenario) -> list[Step]:
        if scenario in ("hi", "task"):
            return []
        step = {"label": "Do the work", "tool": scenario.title()}
        plan = Step(tool="Plan", arguments={"steps": [step]})
        look = Step(tool="Read", arguments={"file_path": "app.py"})
        return [plan, look] if scenario == "edit" else [plan]

    def read(self, path: Path) -> list[Step]:
        return [Step(tool="Read", arguments={"file_path": path.name}, is_timed=True)]

    def edit(self, path: Path, old: str, new: str) -> Step:
        arguments = {"file_path": path.name, "old_string": old, "new_string": new}
        return Step(tool="Edit", arguments=arguments, is_timed=True)


_CODEX_SETTINGS = """model = "{model}"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
[features]
api_key_model_discovery = false
daemon_auto_start = false
daemon_updates = false
plugins = false
remote_plugin = false
apps = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""


@dataclass(frozen=True)
class Codex(Agent):
    """The model's name chooses the prompt and the tools. Newer ones call tools from JavaScript."""

    model: str
    calls_from_code: bool

    def launch(self, scenario: Scenario, home: Path, url: str) -> Launch:
        write(home / ".codex/config.toml", _CODEX_SETTINGS.format(model=self.model, url=url))
        program = self.cache.codex / "node_modules/.bin/codex"
        command = [program, "exec", "-s", "workspace-write", PROMPTS[scenario]]
        return Launch(command, {"OPENAI_API_KEY": "scripted-model-key"})

    def read(self, path: Path) -> list[Step]:
        arguments = {"cmd": f"cat {path.name}"}
        if self.calls_from_code:
            code = f"text((await tools.exec_command({json.dumps(arguments)})).output);"
            return [Step(tool="exec", arguments=code, is_timed=True)]
        return [Step(tool="exec_command", arguments=arguments, is_timed=True)]

    def edit(self, path: Path, old: str, new: str) -> Step:
        patch = (
            f"*** Begin Patch\n*** Update File: {path.name}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        )
        if self.calls_from_code:
            code = f"text(await tools.apply_patch({json.dumps(patch)}));"
            return Step(tool="exec", arguments=code, is_timed=True)
        return Step(tool="apply_patch", arguments=patch, is_timed=True)


class Opencode(Agent):
    def launch(self, scenario: Scenario, home: Path, url: str) -> Launch:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": "scripted-model-key"},
            "models": {"scripted": {"limit": {"context": 1_000_000, "output": 32_000}}},
        }
        settings = {
            "model": "scripted/scripted",
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "autoupdate": False,
            "share": "disabled",
        }
        folder, plugin = home / ".config/opencode", self.cache.opencode_plugin
        write(folder / "opencode.json", json.dumps(settings))
        if not (folder / "node_modules").exists():
            (folder / "node_modules").symlink_to(plugin / "node_modules")
            for name in ("package.json", "package-lock.json"):
                shutil.copy(plugin / name, folder)
        program = min(self.cache.opencode.glob("node_modules/opencode-linux-*/bin/opencode"))
        switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
        variables = {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}
        return Launch([program, "run", PROMPTS[scenario]], variables)

    def read(self, path: Path) -> list[Step]:
        return [Step(tool="read", arguments={"filePath": str(path)}, is_timed=True)]

    def edit(self, path: Path, old: str, new: str) -> Step:
        arguments = {"filePath": str(path), "oldString": old, "newString": new}
        return Step(tool="edit", arguments=arguments, is_timed=True)


_AIDER_OPTIONS = (
    "--model gpt-4.1 --no-analytics --no-check-update --no-show-release-notes --no-gitignore "
    "--no-show-model-warnings --no-detect-urls --no-pretty --no-fancy-input --yes-always"
)


class Aider(Agent):
    """It has no tools. A read is the model naming a file, and each edit is a turn of its own."""

    def launch(self, scenario: Scenario, home: Path, url: str) -> Launch:
        # aider fetches the price list unless it has a copy.
        (prices,) = self.cache.aider.glob("lib/*/site-packages/litellm/model_prices*backup.json")
        write(home / ".aider/caches/model_prices_and_context_window.json", prices.read_text())
        arguments, typed = {
            "hi": (["--message", "hi"], ""),
            "task": (["--message", PROMPTS["task"]], ""),
            "read": ([], "next\n" * ROUNDS),
            "edit": (["app.py"], "next\n" * (ROUNDS + 1)),
        }[scenario]
        options = [*_AIDER_OPTIONS.split(), "--openai-api-base", url, *arguments]
        variables = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OPENAI_API_KEY": "scripted-model-key"}
        return Launch([self.cache.aider / "bin/aider", *options], variables, typed)

    def read(self, path: Path) -> list[Step]:
        return [Step(f"Please add {path.name} to the chat.", is_timed=True), Step("Seen.")]

    def edit(self, path: Path, old: str, new: str) -> Step:
        block = f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"
        return Step(f"{path.name}\n```\n{block}\n```\n", is_timed=True)

    def is_main(self, body: Json) -> bool:
        return bool(body.get("stream"))


def all_agents(cache: Cache, settings: str) -> list[Agent]:
    """`settings` are the user's settings of the first."""
    return [
        ZEngine("Z Engine", cache, settings),
        ZEngine("Z Engine, features Off", cache, _FEATURES_OFF),
        Codex("Codex, gpt-6.3-astra", cache, "gpt-6.3-astra", calls_from_code=True),
        Codex("Codex, gpt-5.5", cache, "gpt-5.5", calls_from_code=False),
        Opencode("opencode", cache),
        Aider("aider", cache),
    ]
