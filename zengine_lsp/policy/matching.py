"""One permission rule, ready to be tried on tools, paths and commands."""

from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.protocol.access import Access, CommandUse
from zengine_lsp.protocol.tools import FILE_READING_TOOLS, FILE_TOOLS, is_mcp, tool_info
from zengine_lsp.syntax.path_patterns import PathPatterns, restriction_patterns, rule_pattern
from zengine_lsp.syntax.permission_rules import Rule, command_matches, parse_rule
from zengine_lsp.syntax.restrictions import (
    command_readings,
    domain_readings,
    matches_in_any_order,
    name_readings,
    parameter_in,
    path_readings,
    script_line,
)
from zengine_lsp.system.paths import ignores_case

_AGENT_ALIASES = {"general-purpose": "general"}


class Matcher(Struct, frozen=True):
    rule: Rule
    restricts: bool
    """A deny or ask rule, which is read generously. An allow rule is read narrowly."""
    pattern: PathPatterns | None
    readings: tuple[str, ...] = ()
    """What the specifier stands for, where it is not a path."""

    def __str__(self) -> str:
        return str(self.rule)

    def matches_call(self, access: Access) -> bool:
        """Whether the rule names the call as a whole: its tool, and its subject if it has one."""
        subject_kind = tool_info(access.tool).subject
        # A rule for an MCP server also covers the tools that list and read its resources.
        if subject_kind == "server" and self._names_server(access.subject):
            return True
        if not any(map(self._names_tool, filter(None, (access.tool, access.full_name)))):
            return self.names_check(access)
        specifier = self.rule.specifier
        if specifier is None:
            return True
        if self.restricts and self._matches_parameter(specifier, access):
            return True
        subject = access.subject
        if subject is None or self.pattern is not None:
            return False
        if self.rule.tool == "WebFetch":
            return any(self._matches_domain(domain, subject) for domain in self.readings)
        if tool_info(self.rule.tool).subject == "extension":
            return any(_names_extension(name, subject) for name in self.readings)
        return self._matches_text(subject.strip())

    def names_check(self, access: Access) -> bool:
        """A run by the Verify tool meets that tool's rules, as well as those of its command."""
        if access.check is None or self.rule.tool != "Verify":
            return False
        return self.rule.specifier is None or self._matches_text(access.check)

    def matches_command(self, forms: tuple[str, ...]) -> bool:
        if not self._names_tool("Bash"):
            return False
        return self.rule.specifier is None or any(map(self._matches_text, forms))

    def restricts_command(self, command: CommandUse) -> bool:
        """Whether a deny or ask rule matches a command, in any spelling or order of options."""
        if self.matches_command((*command.spellings, *filter(None, [script_line(command.words)]))):
            return True
        programs = {form.partition(" ")[0] for form in command.spellings}
        names = [word.rpartition("/")[2] for word in command.words]
        return self._names_tool("Bash") and any(
            matches_in_any_order(reading, (name, *command.words[place + 1 :]))
            for place, name in enumerate(names)
            if name in programs
            for reading in self.readings
            if reading.startswith(f"{name} ")
        )

    def governs(self, tool: str, writing: bool) -> bool:
        """Whether the rule has a say in the paths that `tool` reads or writes."""
        own = self.rule.tool
        if own not in FILE_TOOLS:
            return False
        if own in ("Read", "Edit") or (self.restricts and self.pattern is not None):
            if self.restricts:
                # What may not be read may not be edited.
                return writing or own in FILE_READING_TOOLS
            return not writing or own == "Edit"
        return own == tool

    def covers(self, path: Path) -> bool:
        return self.pattern is None or self.pattern.covers(path)

    def _matches_text(self, text: str) -> bool:
        return any(command_matches(reading, text) for reading in self.readings)

    def _matches_parameter(self, specifier: str, access: Access) -> bool:
        name, pattern = parameter_in(self.rule.tool, specifier) or ("", "")
        given = dict(access.parameters).get(name)
        return given is not None and command_matches(pattern.casefold(), given.casefold())

    def _names_tool(self, tool: str) -> bool:
        own, name = self.rule.tool.casefold(), tool.casefold()
        is_server = is_mcp(own) and own.count("__") == 1
        return fnmatchcase(name, own) or (is_server and fnmatchcase(name, f"{own}__*"))

    def _names_server(self, prefix: str | None) -> bool:
        return is_mcp(self.rule.tool.casefold()) and self._names_tool(f"{prefix}__")

    def _matches_domain(self, domain: str, url: str) -> bool:
        host = host_of(url)
        if host is None:
            return self.restricts
        domain = _in_ascii(domain.strip())
        return fnmatchcase(host, domain) or (self.restricts and host.endswith(f".{domain}"))


def compile_rule(sourced: SourcedRule, home: Path) -> Matcher:
    """Prepares a rule for matching.

    Raises `RuleError`, but never for a rule that was already checked.
    """
    rule = parse_rule(sourced.text)
    restricts = sourced.level != "allow"
    specifier = rule.specifier
    if specifier is None:
        return Matcher(rule, restricts, None)
    if rule.tool in FILE_TOOLS and restricts:
        return Matcher(
            rule, True, restriction_patterns(path_readings(specifier), sourced.root, home)
        )
    if rule.tool in FILE_TOOLS:
        pattern = rule_pattern(specifier, sourced.root, home, ignores_case(sourced.root))
        return Matcher(rule, False, PathPatterns((pattern,)))
    if rule.tool == "WebFetch":
        readings = domain_readings(specifier)
    else:
        readings = command_readings(specifier) if rule.tool == "Bash" else name_readings(specifier)
    # The first reading is the literal one.
    kept = tuple(readings if restricts else readings[:1])
    if rule.tool in ("Skill", "Agent"):
        kept += _plugin_readings(specifier, restricts)
    return Matcher(rule, restricts, None, kept)


def _plugin_readings(name: str, restricts: bool) -> tuple[str, ...]:
    """`plugin:*` names all of a plugin's. A short name restricts whichever plugin's has it."""
    if name.endswith(":*"):
        return (f"{name}*",)
    return (f"*:{name}",) if restricts else ()


def host_of(url: str) -> str | None:
    """None if the URL has no host, or one that two URL parsers could read differently."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"//{url.strip()}")
    except ValueError:
        return None
    host = parts.hostname
    if not host or any(character in "\\%*[ " for character in host) or "\\" in parts.netloc:
        return None
    return _in_ascii(host) or None


def _names_extension(specifier: str, name: str) -> bool:
    """Claude Code's rules write `Agent(Explore)` and `Agent(general-purpose)`."""
    specifier, name = specifier.casefold().removeprefix("/"), name.strip().casefold()
    return any(
        command_matches(pattern, name)
        for pattern in (specifier, _AGENT_ALIASES.get(specifier, specifier))
    )


def _in_ascii(host: str) -> str:
    host = host.lower().rstrip(".")
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host
