"""Takes the user through a sign-in: the browser, and a card that waits with them."""

import importlib
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.launch import Address, Launch
from zengine_lsp.extensions.mcp.offers import McpError
from zengine_lsp.protocol.cards import Action, Question
from zengine_lsp.system.browser import open_in_browser

if TYPE_CHECKING:
    from zengine_lsp.extensions.mcp.oauth import Account, SignInPage

SIGN_IN = Action(id="signIn", label="Sign in", key="y", style="primary")
NOT_NOW = Action(id="dismiss", label="Not now", key="n")
WHY_SIGN_IN = "Its tools need your account. The sign-in page opens in your browser."

_OPEN_AGAIN = Action(id="open", label="Open it again", key="o")
PASTE = Action(
    id="paste", label="Paste the address", key="p", text_prompt="The address", needs_text=True
)
_SEND = Action(id="answer", label="Send", key="y", style="primary")
_BACK = Action(id="dismiss", label="Back", key="n")
_CANCEL = Action(id="cancel", label="Cancel", key="n")
_ADVICE = (
    "If no browser opened, copy this address into one. A browser on another machine ends at a "
    "page that does not load: paste that page's address here."
)
_WRONG_ADDRESS = "That is not the address at which this sign-in ends. It has code= in it."


async def account_of(launch: Launch) -> "Account":
    """Raises `McpError` for a server that has no sign-in."""
    address = await launch.target()
    if not isinstance(address, Address):
        raise McpError(f"{launch.name} is a program on this machine, so it has no sign-in.")
    if address.has_credentials:
        raise McpError(f"{launch.name} has its credentials in the settings. Remove them first.")
    await to_thread.run_sync(importlib.import_module, f"{__package__}.oauth")
    from zengine_lsp.extensions.mcp.oauth import Account

    return Account(address, launch.tokens)


async def sign_in(launch: Launch, challenge: object, asker: Asker) -> None:
    """Raises `McpError` unless the user is signed in afterwards."""
    account = await account_of(launch)
    environment = (await launch.inherit()).environment

    async def attend(page: "SignInPage") -> None:
        open_in_browser(page.launcher, environment)
        title, text = f"Sign in to {launch.name} in your browser", _ADVICE
        actions = _OPEN_AGAIN, PASTE, _CANCEL
        # If the card is withdrawn, the browser can still finish.
        while answer := await asker.put(title, text, *actions, address=page.url):
            if answer.action == _CANCEL.id:
                waiting.cancel()
                return
            if answer.action == _OPEN_AGAIN.id:
                open_in_browser(page.launcher, environment)
            elif not (pasted := answer.text or await _ask_for_address(launch.name, asker)):
                continue
            elif await page.hand_over(pasted):
                return
            else:
                text = f"{_WRONG_ADDRESS} {_ADVICE}"

    with anyio.CancelScope() as waiting:
        return await account.sign_in(challenge, attend)
    raise McpError("It was cancelled.")


async def _ask_for_address(server: str, asker: Asker) -> str:
    """For a client that has sent the button alone. Empty if the user goes back."""
    question = Question(
        question="Paste the address of the page that did not load.",
        placeholder="It has code= in it",
    )
    answer = await asker.put(f"Sign in to {server}", "", _SEND, _BACK, questions=(question,))
    if answer is None or answer.action != _SEND.id:
        return ""
    return answer.text or "".join(text for given in answer.answers or () for text in given)
