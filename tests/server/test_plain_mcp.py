"""An MCP server's sign-in and form, in an editor with no panel."""

import httpx2
import mcp_types as types

from tests.server.plain_editor import PlainEditor
from tests.support.in_process import write_user_settings
from tests.support.mcp_site import McpSite
from tests.support.model_server import call, reply, say
from tests.support.watching import plan


async def test_a_sign_in_and_a_form_are_menus(serve, project, environment):
    environment["BROWSER"] = "true"
    fields = {"gift": {"type": "boolean"}, "note": {"type": "string", "default": "Ring twice"}}
    schema = {"type": "object", "properties": fields}
    with McpSite() as site:
        site.question = types.ElicitRequestFormParams(message="Wrap it?", requested_schema=schema)
        write_user_settings(f'permissions.allow = ["mcp__shop"]\n{site.settings}')
        script = reply(plan("mcp__shop"), call("mcp__shop__ask")), say("Ok.")
        plain = await PlainEditor.start(serve, project, *script)
        await plain.say("/mcp login shop")
        page = next(it for it in (await plain.prompt()).message.split() if "/authorization?" in it)
        async with httpx2.AsyncClient(follow_redirects=True) as browser:
            await browser.get(page)
        await plain.hear("shop: ready")
        await plain.say("Order a jar")
        form = await plain.prompt()
        assert "The MCP server shop asks: Wrap it?" in form.message
        form.choose("Yes")
        form = await plain.prompt()
        assert "note (Default: Ring twice)" in form.message
        form.choose("Skip")
        await plain.hear("Completed")
    assert '{"gift":true,"note":"Ring twice"}' in plain.model.requests[-1].results[-1]
