"""The plugins that the settings turn on, and what they add to the settings."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.config.checking import Values
from zengine_lsp.config.layers import Layer, enclosing_folders
from zengine_lsp.config.plugins.installed import InstalledPlugins
from zengine_lsp.config.plugins.parts import layers_of, manifest_may_hide_hooks, with_way_out
from zengine_lsp.config.plugins.plugin import Plugin
from zengine_lsp.config.plugins.programs import plugin_programs
from zengine_lsp.config.problems import Problem
from zengine_lsp.config.project.programs import Program
from zengine_lsp.config.trust import Approvals
from zengine_lsp.protocol.copying import replace


class EnabledPlugins(Struct):
    plugins: list[Plugin] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)
    """With only the hooks and servers that may run."""
    programs: list[Program] = field(default_factory=list)
    """All the hooks and servers of the plugins that the project turns on."""


def switches_in(values: Values) -> dict[str, bool]:
    return {key[1]: value for key, value in values.items() if key[0] == "plugins"}


def load_plugins(
    claude: Path,
    switches: Mapping[str, bool],
    users_switches: Mapping[str, bool],
    root: Path | None,
    approvals: Approvals,
) -> EnabledPlugins:
    """`switches` are those in force. A plugin that the user's own turn on needs no approval."""
    enabled = EnabledPlugins()
    if not (wanted := [plugin_id for plugin_id, is_on in switches.items() if is_on]):
        return enabled
    installed = InstalledPlugins(claude, (root, *enclosing_folders(root.resolve())) if root else ())
    problems = list(installed.problems)
    for plugin_id in wanted:
        known = len(installed.problems)
        plugin = installed.find(plugin_id, root, users_switches.get(plugin_id, False))
        for problem in installed.problems[known:]:
            problem = replace(problem, blocking=manifest_may_hide_hooks(problem))
            problems.append(with_way_out(problem, plugin_id))
        if plugin is None:
            fix = "Install it with Claude Code's /plugin, or turn it off."
            message = f"The plugin {plugin_id} is turned on, but is not installed here. {fix}"
            problems.append(Problem(None, None, message))
            continue
        enabled.plugins.append(plugin)
        for layer in layers_of(plugin, with_hooks=not installed.hooks_are_off):
            found = list(plugin_programs(plugin, plugin.root, layer)) if plugin.root else []
            enabled.programs += (program for _, program in found)
            barred = [item for item, program in found if not approvals.allows(program)]
            enabled.layers.append(_without(layer, barred))
    enabled.layers.append(Layer(problems=tuple(problems)))
    return enabled


def _without(layer: Layer, barred: list[object]) -> Layer:
    values: Values = {}
    for key, value in layer.values.items():
        if key[0] == "hooks":
            values[key] = tuple(hook for hook in value if hook not in barred)
        elif value not in barred:
            values[key] = value
    return replace(layer, values=values)
