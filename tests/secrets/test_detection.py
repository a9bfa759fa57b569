"""The patterns that find credentials with no model."""

import json

import pytest

from tests.support.made_up_secrets import keys, noise, private_key
from zengine_lsp.secrets.detection import search

VALUE = noise(28)


def found_in(text):
    return [(secret.kind, *secret.pieces) for secret in search(text).secrets]


@pytest.mark.parametrize(("kind", "value"), keys(), ids=[kind for kind, _ in keys()])
@pytest.mark.parametrize("form", ["{}", "7\tAPI_TOKEN={}", '{{"a":"{}"}}', "x?q={}&y=1", "({})."])
def test_a_key_of_a_known_format_is_found_once_wherever_it_stands(kind, value, form):
    assert found_in(form.format(value)) == [(kind, value)]


@pytest.mark.parametrize(
    "written",
    [
        "\n".join,
        "\r\n".join,
        lambda lines: json.dumps({"private_key": "\n".join(lines)}),
        lambda lines: "\n".join(f"{row}\t  {line}" for row, line in enumerate(lines)),
        lambda lines: "\n".join(f"keys/id:{row}:{line}" for row, line in enumerate(lines)),
    ],
)
def test_every_line_of_a_private_key_is_found(written):
    lines = private_key()
    assert found_in(written(lines)) == [("private key", *lines[1:-1])]


def test_a_private_key_that_is_cut_short_is_found_without_what_follows():
    lines = private_key()[:3]
    text = "\n".join([*lines, "[More follows.]", noise(40)])
    assert found_in(text) == [("private key", *lines[1:])]


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        ("postgres://app:{}@db.internal/shop", "password in a URL"),
        ("DATABASE_PASSWORD={}", "password"),
        ("export DEPLOY_TOKEN='{}'", "token"),
        ('  "clientSecret": "{}",', "secret"),
        ('const API_KEY: &str = "{}";', "key"),
        ('apiKey := "{}"', "key"),
        ("Authorization: Bearer {}", "token"),
        ("https://api.internal/v1?access_token={}&page=2", "token"),
        ("<password>{}</password>", "password"),
        ('{{\\"token\\":\\"{}\\"}}', "token"),
    ],
)
def test_a_random_value_is_found_by_its_place(form, kind):
    assert found_in(form.format(VALUE)) == [(kind, VALUE)]


@pytest.mark.parametrize(
    "text",
    [
        "password = request.form['password']",
        "token = self.get_access_token_v2(user)",
        "API_KEY=${API_KEY}",
        'api_key = "your-api-key-here"',
        "postgres://user:password@localhost/shop",
        "postgres://postgres:postgres@db/shop",
        "postgresql://app:postgres@db/shop",
        "mysql://root:bookshop@db:3306/bookshop",
        "https://user:{password}@host/",
        "GITHUB_TOKEN=" + "ghp_" + "x" * 36,
        "commit = " + noise(40, alphabet="0123456789abcdef"),
        f'"next_page_token": "{VALUE}"',
        f"public_key = {VALUE}",
        f'if text.startswith("{private_key()[0]}"):\n    return load_pem_rsa2048_private(text)',
        "To clone it, pass %[1]s--clone%[1]s.",
        "Enter your password when the prompt asks for it.",
    ],
)
def test_code_placeholders_and_ordinary_values_are_left_alone(text):
    sighting = search(text)
    assert (sighting.secrets, sighting.doubts) == ((), ())


def test_a_value_that_may_be_chosen_by_a_person_is_a_doubt_with_its_bare_line():
    line = 'db_pass = "{}"'.format("-".join(["Otter", "Bridge"]))
    sighting = search(f"11\thost = 1\n12\t{line}\n13\tport = 2")
    assert (sighting.secrets, [each.line for each in sighting.doubts]) == ((), [line])
