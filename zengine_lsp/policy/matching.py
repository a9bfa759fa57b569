"""One permission rule, ready to be tried on tools, paths and commands."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS, Access
from zengine_lsp.syntax.path_patterns import PathPattern, rule_pattern
from zengine_lsp.syntax.permission_rules import Rule, command_matches, parse_rule

FILE_READING_TOOLS = frozenset({"Read", "Grep", "Glob"})
FILE_TOOLS = FILE_READING_TOOLS | FILE_WRITING_TOOLS
_RESOURCE_TOOLS = ("ListMcpResources", "ReadMcpResource")
"""Their subject is the server, as `mcp__name`, and a rule for the server covers them."""
_AGENT_ALIASES = {"general-purpose": "general"}


@dataclass(frozen=True)
class Matcher:
    rule: Rule
    restricts: bool
    """A deny or ask rule, which is read generously. An allow rule is read narrowly."""
    pattern: PathPattern | None

    def __str__(self) -> str:
        return str(self.rule)

    def matches_call(self, access: Access) -> bool:
        """Whether the rule names the call as a whole: its tool, and its subject if it has one."""
        if access.tool in _RESOURCE_TOOLS and self._names_server(access.subject):
            return True
        if not self._names_tool(access.tool):
            return self.names_check(access)
        specifier = self.rule.specifier
        if specifier is None:
            return True
        if access.subject is None or self.pattern is not None:
            return False
        if self.rule.tool == "WebFetch":
            return self._matches_domain(specifier.partition(":")[2], access.subject)
        if self.rule.tool in ("Skill", "Agent"):
            return _names_extension(specifier, access.subject)
        return command_matches(specifier, access.subject.strip())

    def names_check(self, access: Access) -> bool:
        """A run by the Verify tool meets that tool's rules, as well as those of its command."""
        if access.check is None or self.rule.tool != "Verify":
            return False
        return self.rule.specifier is None or command_matches(self.rule.specifier, access.check)

    def matches_command(self, forms: tuple[str, ...]) -> bool:
        if not self._names_tool("Bash"):
            return False
        specifier = self.rule.specifier
        return specifier is None or any(command_matches(specifier, form) for form in forms)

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

    def _names_tool(self, tool: str) -> bool:
        own, name = self.rule.tool.casefold(), tool.casefold()
        is_server = own.startswith("mcp__") and own.count("__") == 1
        return fnmatchcase(name, own) or (is_server and fnmatchcase(name, f"{own}__*"))

    def _names_server(self, prefix: str | None) -> bool:
        return self.rule.tool.casefold().startswith("mcp__") and self._names_tool(f"{prefix}__")

    def _matches_domain(self, domain: str, url: str) -> bool:
        host = host_of(url)
        if host is None:
            return self.restricts
        domain = _in_ascii(domain.strip())
        return fnmatchcase(host, domain) or (self.restricts and host.endswith(f".{domain}"))


def compile_rule(sourced: SourcedRule, home: Path) -> Matcher:
    """Raises `RuleError`, which no rule from the settings or from a verdict does."""
    rule = parse_rule(sourced.text)
    restricts = sourced.level != "allow"
    pattern = None
    if rule.tool in FILE_TOOLS and rule.specifier is not None:
        # Many file systems ignore case, so `.ENV` must not get past a rule for `.env`.
        pattern = rule_pattern(rule.specifier, sourced.root, home, ignore_case=restricts)
    return Matcher(rule, restricts, pattern)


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
