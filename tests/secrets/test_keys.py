"""Z Engine's own keys are hidden from commands and text, and a stand-in for one is left alone."""

import base64
import json
import re
import textwrap
from urllib.parse import quote

import pytest

from tests.support.made_up_secrets import noise
from zengine_lsp.config.settings import Settings
from zengine_lsp.secrets.keys import ApiKeys, api_keys, without_keys

STAND_INS = "anything ollama EMPTY not-needed lm-studio sk-no-key-required sk-1234 whatever banana"


def test_model_search_and_decision_keys_are_hidden_under_any_name():
    settings = Settings.model_validate(
        {
            "provider": {"api_key": noise(20), "api_key_env": "MINE"},
            "web": {"search_key_env": "FINDER"},
            "decisions": {"api_key_env": "JUDGE"},
        }
    )
    names = ["MINE", "FINDER", "JUDGE", "TAVILY_API_KEY", "BRAVE_API_KEY", "ANTHROPIC_API_KEY"]
    variables = {name: noise(20, name) for name in names}
    keys = api_keys(settings, variables)
    assert keys == {noise(20), *variables.values()}
    variables |= {"COPY": f"Bearer {noise(20)}", "ZENGINE_API_KEY": "a8Kf2x", "PATH": "/bin"}
    assert without_keys(variables, settings, keys) == {"PATH": "/bin"}


@pytest.mark.parametrize("word", STAND_INS.split())
def test_a_stand_in_is_no_key_and_removes_no_variable(word):
    variables = {"ZENGINE_API_KEY": word, "OPENAI_API_KEY": word, "PATH": f"/opt/{word}/bin"}
    keys = api_keys(Settings(), variables)
    assert (keys, without_keys(variables, Settings(), keys)) == (frozenset(), variables)


def in_lines(text, width, between="\n"):
    return between.join(textwrap.wrap(text, width, break_on_hyphens=False))


SPELLINGS = {
    "Base64": lambda data: base64.b64encode(data).decode(),
    "Base64 for URLs": lambda data: base64.urlsafe_b64encode(data).decode(),
    "wrapped": lambda data: base64.encodebytes(data).decode(),
    "a numbered YAML block": lambda data: in_lines(base64.b64encode(data).decode(), 64, "\n7\t  "),
    "a diff": lambda data: in_lines(base64.b64encode(data).decode(), 76, "\n+\t"),
    "a search": lambda data: in_lines(base64.b64encode(data).decode(), 76, "\nk8s/a.yaml:2:"),
    "hex": bytes.hex,
    "spaced hex": lambda data: in_lines(data.hex(" "), 48, "\n "),
    "wrapped hex in capitals": lambda data: in_lines(data.hex().upper(), 60, "\r\n"),
    "a URL": lambda data: quote(data, safe=""),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_key_is_replaced_in_any_spelling_wherever_it_starts(spell):
    keys, key = ApiKeys(), f'{noise(45)}/+???>>>"{noise(45, "end")}'
    keys.learn([key])
    for lead in range(60):
        text = spell(f"{' ' * lead}{key}\n".encode())
        rest_of_lead = re.escape(spell(b" " * (lead - lead % 3)).rstrip("\n="))
        for redacted in (keys.redact(text), json.loads(keys.redact(json.dumps(text)))):
            left = rf"{rest_of_lead}.{{0,20}}\[model key withheld\].{{0,20}}"
            assert re.fullmatch(left, redacted, re.DOTALL)


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_text_that_only_shares_an_end_with_a_token_is_kept(spell):
    token = noise(90)
    keys = ApiKeys(tokens=lambda: frozenset({token}))
    for other in (token[:60] + noise(30, "other"), noise(30, "other") + token[30:]):
        assert keys.redact(text := spell(other.encode())) == text
    assert "[token withheld]" in keys.redact(spell(token.encode()))


def test_what_a_key_decodes_to_is_not_the_key():
    keys = ApiKeys()
    keys.learn([base64.b64encode(b"shop-staging-7").decode()])
    assert keys.redact("cd shop-staging-7") == "cd shop-staging-7"
