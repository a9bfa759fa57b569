"""Z Engine's own keys are hidden from commands, and a stand-in for one is left alone."""

import pytest

from tests.support.made_up_secrets import noise
from zengine_lsp.config.settings import Settings
from zengine_lsp.secrets.keys import api_keys, without_keys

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
