"""Tokens and money."""

import pytest

from tests.providers.conversation import chat_stream, delta, user
from tests.support.model_server import say
from zengine_lsp.protocol.messages import Usage
from zengine_lsp.providers import pricing
from zengine_lsp.providers.endpoint import Endpoint
from zengine_lsp.providers.vendors import ANTHROPIC, VENDORS

USAGE = Usage(input_tokens=100, cache_read_tokens=2000, cache_write_tokens=300, output_tokens=40)
PRICE = {"price": {"input": 10, "output": 50, "cache_read": 1}}


def listed(url, model, usage=USAGE):
    return pricing.look_up(Endpoint("openai_chat", url, "from a test"), model, usage)


@pytest.mark.parametrize("kind", ["anthropic", "openai_chat", "openai_responses"])
async def test_input_counts_do_not_overlap_and_a_local_model_has_no_price(serve, client_of, kind):
    client = client_of(serve(say("Hi.", usage=USAGE)), kind, name=ANTHROPIC.default_model)
    assert (await client.ask()).usage == USAGE


async def test_a_remote_model_gets_its_listed_price_and_window(serve, client_of, monkeypatch):
    monkeypatch.setattr(Endpoint, "is_loopback", False)
    client = client_of(serve(say("Hi.", usage=USAGE)), name=ANTHROPIC.default_model)
    expected = listed(ANTHROPIC.base_url, ANTHROPIC.default_model)
    assert (await client.ask()).usage.cost_usd == expected.cost_usd
    assert client.window == expected.context_window


async def test_the_users_price_is_used(serve, client_of):
    answer = await client_of(serve(say("Hi.", usage=USAGE)), model=PRICE).ask()
    assert answer.usage.cost_usd == pytest.approx((1000 + 2000 + 3000 + 2000) / 1e6)


async def test_a_cost_that_the_server_reports_wins(serve, client_of):
    server = serve(say("Hi.", usage={"input_tokens": 5, "cost_usd": 0.25}))
    assert (await client_of(server, model=PRICE).ask()).usage.cost_usd == 0.25


async def test_deepseeks_cache_count_is_read(serve, client_of):
    usage = {"prompt_tokens": 100, "prompt_cache_hit_tokens": 64, "completion_tokens": 1}
    answer = await client_of(serve(chat_stream({"usage": usage}))).ask()
    assert answer.usage == Usage(input_tokens=36, cache_read_tokens=64, output_tokens=1)


async def test_usage_is_estimated_when_the_server_sends_none(serve, client_of):
    client = client_of(serve(chat_stream(delta(content="x" * 40))))
    usage = (await client.ask(user("x" * 400), system="", tools=())).usage
    assert usage == Usage(input_tokens=100, output_tokens=10)


@pytest.mark.parametrize("vendor", VENDORS, ids=lambda vendor: vendor.label)
def test_every_default_model_has_a_price_and_cached_input_costs_less(vendor):
    def cost(**counts):
        return listed(vendor.base_url, vendor.default_model, Usage(**counts)).cost_usd

    assert 0 < cost(cache_read_tokens=1000) < cost(input_tokens=1000) < cost(output_tokens=1000)


def test_an_open_model_on_an_unknown_server_has_no_price():
    assert listed("https://models.example/v1", "deepseek-v4-pro") is None
