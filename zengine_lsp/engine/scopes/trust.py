"""Tells the user what is wrong with their settings, and what an untrusted project may not set."""

from collections.abc import Sequence

from zengine_lsp.config.project.programs import Program
from zengine_lsp.config.trust import is_trusted
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.extensions.library import all_programs, trust_project
from zengine_lsp.protocol.base import UserError
from zengine_lsp.text.wording import shortened


def refresh_settings(chat: ChatContext) -> None:
    """Read the settings before a turn. Raises `UserError` if it is not safe to go on."""
    configuration = chat.project.setup.load()
    for problem in configuration.problems:
        if not problem.blocking:
            chat.recorder.warn_once(str(problem))
    if waiting := configuration.waiting:
        _warn_of(chat, waiting)
        if not configuration.is_usable:
            chat.trust_cards.offer_approval(waiting)
    configuration.require_readable()
    chat.adopt_settings(configuration)
    for withheld in configuration.withheld:
        chat.recorder.warn_once(
            f"{withheld.root.name} is not trusted, so its settings for {', '.join(withheld.keys)} "
            "are ignored. To use them, send /trust or run `zengine trust` there."
        )


async def refresh_library(chat: ChatContext) -> None:
    """Read the commands, skills and subagents before a turn, and ask about what has changed."""
    await chat.setup.refresh_library()
    if waiting := chat.setup.library.waiting:
        _warn_of(chat, waiting)
        chat.trust_cards.offer_approval(waiting)


def _warn_of(chat: ChatContext, waiting: Sequence[Program]) -> None:
    names = dict.fromkeys(
        shortened(it.shown, 120) if it.hook or it.removes else it.key for it in waiting
    )
    chat.recorder.warn_once(
        "These are new or changed since you trusted this project, and are held back until you "
        f"send /trust or run `zengine trust`: {chat.recorder.keys.redact('; '.join(names))}"
    )


def offer_trust(chat: ChatContext) -> None:
    project, withheld = chat.project, chat.setup.configuration.withheld
    chat.trust_cards.offer_approval(chat.setup.configuration.waiting)
    if withheld and project.services.options.attended and not project.setup.restricted:
        roots = [each.root for each in withheld]
        sets = "; ".join(f"{each.root.name} sets {', '.join(each.keys)}" for each in withheld)
        programs = [
            each for root in roots for each in all_programs(root, project.services.environment)
        ]
        chat.trust_cards.offer_trust(roots, sets, programs)


def trust_workspace(chat: ChatContext) -> None:
    """Trust the roots whose settings are being ignored, or else the first one, as they are now."""
    project = chat.project
    if project.setup.restricted:
        raise UserError("The editor does not trust this workspace. Trust it there first.")
    trusted = [root for root in project.setup.roots if is_trusted(root, project.services.folders)]
    untrusted = [each.root for each in chat.setup.configuration.withheld] or [
        project.setup.roots[0]
    ]
    roots = list(dict.fromkeys([*trusted, *untrusted]))
    lines = [f"Trusted {', '.join(map(str, roots))}."]
    # In a worktree, a script that waits may differ from the checkout's.
    found = list(chat.setup.configuration.waiting)
    for guards in chat.setup.library.guards if project.setup.worktree else ():
        found += guards.programs(project.setup.in_workspace)
    for root in roots:
        waiting = (each for each in found if each.root == root)
        programs = list(
            dict.fromkeys([*all_programs(root, project.services.environment), *waiting])
        )
        trust_project(root, project.services.environment, programs)
        lines += (each.shown for each in programs)
    chat.reload_settings()
    chat.trust_cards.withdraw()
    chat.recorder.notice(chat.recorder.keys.redact("\n".join(lines)), "good", keep=False)
