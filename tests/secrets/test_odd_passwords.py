"""After a name that leaves no doubt, a value is a secret whatever else it may look like."""

import pytest

from zengine_lsp.secrets.config_files import secrets_in_environment, secrets_in_file

ODD = ["yourmom4ever77", "Pa{ss}w9rdQ", "12.5monkeys", "BLUE_MOON_RIVER", "*hunter", "[k9]Zq7]"]
ODD += ["a$(9Kq2mz", "4821ab", "zq9...Lm27"]
STAND_INS = ["${OTHER}", "$OTHER", "$(pass db)", "<password>", "your-password-here", "sk-..."]
STAND_INS += ["{{ vault.db }}", "/run/secrets/db", "op://vault/db", "changeme", "xxxxxxxx"]


def values(secrets):
    return {piece for secret in secrets for piece in secret.pieces}


@pytest.mark.parametrize("value", ODD + STAND_INS)
def test_only_a_reference_or_a_placeholder_is_no_password(value):
    expected = {value} if value in ODD else set()
    assert values(secrets_in_file(f"DB_PASSWORD='{value}'\n", "env")) == expected
    assert values(secrets_in_environment({"DB_PASSWORD": value})) == expected


@pytest.mark.parametrize("name", ["PAGE_ACCESS_TOKEN", "CACHE_TOKEN", "NEXT_API_KEY"])
def test_a_harmless_word_in_a_name_does_not_make_it_public(name):
    assert values(secrets_in_file(f"{name}=lemon77drop\n", "env")) == {"lemon77drop"}


def test_each_line_of_a_value_is_known():
    found = values(secrets_in_file('API_SECRET="plum77tart\nfig88pudding"\nPORT=8080\n', "env"))
    assert found >= {"plum77tart", "fig88pudding"}
