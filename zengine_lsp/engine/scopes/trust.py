"""Tells the user what is wrong with their settings, and what an untrusted project may not set."""

from zengine_lsp.config.trust import is_trusted, trust
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.extensions.library import all_programs
from zengine_lsp.protocol.base import UserError
from zengine_lsp.text.wording import shortened


def refresh_settings(desk: Desk) -> None:
    """Read the settings before a turn. Raises `UserError` if it is not safe to go on."""
    configuration = desk.host.configuration()
    for problem in configuration.problems:
        if not problem.blocking:
            desk.warn_once(str(problem))
    if waiting := configuration.waiting:
        names = dict.fromkeys(shortened(it.shown, 120) if it.hook else it.key for it in waiting)
        desk.warn_once(
            "These are new or changed since you trusted this project, and are held back until you "
            f"send /trust or run `zengine trust`: {desk.recorder.keys.redact('; '.join(names))}"
        )
        if not configuration.is_usable:
            desk.trust_cards.offer_approval(waiting)
    configuration.require_readable()
    desk.configure(configuration)
    for withheld in configuration.withheld:
        desk.warn_once(
            f"{withheld.root.name} is not trusted, so its settings for {', '.join(withheld.keys)} "
            "are ignored. To use them, send /trust or run `zengine trust` there."
        )


def offer_trust(desk: Desk) -> None:
    host, withheld = desk.host, desk.configuration.withheld
    desk.trust_cards.offer_approval(desk.configuration.waiting)
    if withheld and host.attended and not host.restricted:
        roots = [each.root for each in withheld]
        sets = "; ".join(f"{each.root.name} sets {', '.join(each.keys)}" for each in withheld)
        programs = [each for root in roots for each in all_programs(root, host.environment)]
        desk.trust_cards.offer_trust(roots, sets, programs)


def trust_workspace(desk: Desk) -> None:
    """Trust the roots whose settings are being ignored, or else the first one, as they are now."""
    host = desk.host
    if host.restricted:
        raise UserError("The editor does not trust this workspace. Trust it there first.")
    trusted = [root for root in desk.workspace.roots if is_trusted(root, host.folders)]
    untrusted = [each.root for each in desk.configuration.withheld] or [desk.workspace.root]
    roots = list(dict.fromkeys([*trusted, *untrusted]))
    lines = [f"Trusted {', '.join(map(str, roots))}."]
    for root in roots:
        programs = all_programs(root, host.environment)
        trust(root, host.folders, programs)
        lines += (each.shown for each in programs)
    desk.reload_rules()
    desk.trust_cards.withdraw()
    desk.recorder.notice(desk.recorder.keys.redact("\n".join(lines)), "good", keep=False)
