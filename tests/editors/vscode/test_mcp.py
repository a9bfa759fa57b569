"""An MCP server's sign-in and form."""

import json

import httpx2
import pytest
from playwright.sync_api import expect

from tests.editors.scenes import ORDER, ORDERED, an_order_from
from tests.support.mcp_site import McpSite

pytestmark = pytest.mark.xdist_group("vscode")


def test_a_sign_in_by_a_pasted_address_and_a_form_that_starts_with_its_defaults(
    window, model, code_server
):
    with McpSite() as site:
        settings = an_order_from(site, model)
        code_server.settings.write_text(code_server.settings.read_text() + settings)
        window.send("/mcp login shop")
        page = window.card.locator("pre").inner_text()
        window.card.get_by_role("textbox").fill(httpx2.get(page).headers["location"])
        window.button("Paste the address").click()
        expect(window.transcript).to_contain_text("shop: ready")

        window.send("Order jam")
        expect(window.card.locator("h2 + p")).to_have_text(ORDER.message)
        expect(window.card.get_by_role("radio", name="Large")).to_be_checked()
        expect(window.card.get_by_role("textbox")).to_have_count(3)
        window.card.get_by_role("textbox", name="Note").clear()
        window.card.get_by_placeholder("A whole number, 1 to 12").fill("3")
        window.button("Send").first.click()
        window.expect_ending("completed")
    assert json.loads(model.requests[-1].results[-1])["content"] == ORDERED
