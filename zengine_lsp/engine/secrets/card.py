"""What the user is shown of possible secrets: each one's kind, source and length, and no value."""

from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.secrets.requests import Found
from zengine_lsp.text.wording import counted

SEND = "allow"
_MOST_LISTED = 20


def described(found: Found) -> str:
    *others, last = dict.fromkeys(source for _, source in found)
    sources = f"{', '.join(others)} and {last}" if others else last
    return f"{counted(len(found), 'possible secret')} from {sources}"


def secrets_card(found: Found) -> Card:
    lines = [
        f"{secret.kind} in {source}, {counted(secret.length, 'character')}"
        for secret, source in found[:_MOST_LISTED]
    ]
    if len(found) > _MOST_LISTED:
        lines.append(f"and {len(found) - _MOST_LISTED:,} more")
    return Card(
        id=new_id("card"),
        kind="approval",
        title=f"Send {described(found)} to the model?",
        text="\n".join(lines),
        actions=(
            Action(id=SEND, label="Allow", key="y"),
            Action(
                id="deny",
                label="Deny",
                key="n",
                style="primary",
                detail="The turn goes on, with placeholders",
            ),
        ),
    )
