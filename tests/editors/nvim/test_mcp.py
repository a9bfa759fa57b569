"""An MCP server's sign-in and form."""

import json

import httpx2

from tests.editors.scenes import ORDERED, an_order_from
from tests.support.in_process import write_user_settings
from tests.support.mcp_site import McpSite


def test_a_sign_in_by_a_pasted_address_and_a_form_that_starts_with_its_defaults(nvim, model):
    with McpSite() as site:
        write_user_settings(an_order_from(site, model))
        nvim.run("ZEngine ask /mcp login shop")
        nvim.card("in your browser")
        marks = nvim.api.api.buf_get_extmarks(0, -1, 0, -1, {"details": True})
        [page] = [details["url"] for *_, details in marks if "url" in details]
        assert page in "".join(nvim.lines("zengine://card"))
        nvim.keys(f"p{httpx2.get(page).headers['location']}<CR>")
        nvim.see("shop: ready")

        nvim.run("ZEngine ask Order jam")
        nvim.card("A whole number, 1 to 12")
        nvim.keys("<CR>3<CR>")
        nvim.see("● Large")
        assert "Your own answer" not in nvim.screen()
        nvim.keys("<CR><CR><CR>")
        nvim.see("At the door")
        nvim.keys("<CR><C-u><CR>")
        nvim.finish()
    assert json.loads(model.requests[-1].results[-1])["content"] == ORDERED
