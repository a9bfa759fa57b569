"""Tells the user what is wrong with their settings, and what an untrusted project may not set."""

from zengine_lsp.config.trust import trust
from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.recorder import new_id
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.protocol.events import CardOpened


def refresh_settings(desk: Desk) -> None:
    """Read the settings before a turn. Raises `UserError` if it is not safe to go on."""
    configuration = desk.host.configuration()
    for problem in configuration.problems:
        if not problem.blocking:
            desk.warn_once(str(problem))
    configuration.require_readable()
    desk.configure(configuration)
    for withheld in configuration.withheld:
        desk.warn_once(
            f"{withheld.root.name} is not trusted, so its settings for {', '.join(withheld.keys)} "
            "are ignored. To use them, send /trust or run `zengine trust` there."
        )


def offer_trust(desk: Desk) -> None:
    withheld = desk.configuration.withheld
    if not withheld or not desk.host.attended or desk.host.restricted:
        return
    listed = "; ".join(f"{each.root.name} sets {', '.join(each.keys)}" for each in withheld)
    card = Card(
        id=new_id("card"),
        kind="trust",
        title="Trust this project?",
        text=f"{listed}. Such settings can run commands or redirect your requests, so they are "
        "ignored until you trust it.",
        actions=(
            Action(id="trust", label="Trust", key="t"),
            Action(id="dismiss", label="Not now", key="n"),
        ),
        waiting=False,
    )
    desk.recorder.show(CardOpened(card=card))


def trust_workspace(desk: Desk) -> None:
    """Trust the roots whose settings are being ignored, or else the first one."""
    if desk.host.restricted:
        raise UserError("The editor does not trust this workspace. Trust it there first.")
    roots = [each.root for each in desk.configuration.withheld] or [desk.workspace.root]
    for root in roots:
        trust(root, desk.host.folders)
    desk.reload_rules()
    desk.recorder.notice(f"Trusted {', '.join(str(root) for root in roots)}.", "good", keep=False)
