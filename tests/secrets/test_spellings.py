"""A secret is known however its file writes it down, and however a program then prints it."""

import json

import pytest

from tests.secrets.test_config_files import RANDOM, known_in, shown
from tests.support.made_up_secrets import private_key
from tests.support.watching import lay_out
from zengine_lsp.secrets import sources

MIXED = "Plum" + "tree2031"
WORD = "plum" + "orchard"


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        (".env", "MAIL_URL=smtps://me@shop.invalid:~@mail.invalid:465", MIXED),
        (".env", "DATABASE_URL=postgres://app:~@db:5432/shop", "Plum/tree2031"),
        (".env", "DB=app:~@tcp(db:3306)/shop", MIXED),
        (".env", "DB=jdbc:oracle:thin:app/~@db:1521/shop", MIXED),
        (".env", "RPC_URL=https://node.invalid/v2/~", RANDOM),
        (".env", "REMOTE=https://~@git.invalid/shop.git", RANDOM),
        (".env", "GRAPH_AUTH=graph/~", MIXED),
        (".env", f"APP_KEYS={RANDOM[::-1]}==,~==", RANDOM),
        (".env", "ADMIN_PASSWORDS=Other4821x,~", MIXED),
        (".env", "DB_PASSWORD_READONLY=~", WORD),
        (".env", "PASSWORD_ADMIN=~", "Plum203!"),
        (".env", "SECRET_KEY_JWT=~", "heron-blue"),
        (".env", "API_KEY_WEATHER=~", "plumtree2031"),
        ("compose.yml", "command: redis-server --requirepass ~\n", MIXED),
        ("compose.yml", 'command: ["redis-server", "--requirepass", "~"]\n', MIXED),
        ("config.yml", 'password: "~"\n', "Plum Tree 2031"),
        ("config.yml", "password: &shared ~\n", MIXED),
        ("config.yml", "db:\n  password:\n    ~\n  port: 1\n", MIXED),
        ("config.yml", "api_keys:\n- ~\n", RANDOM),
        ("config.yml", "app:\n  api_keys:\n    weather: ~\n", RANDOM),
        ("config.json", '{"tokens": [\n  "~"\n]}', RANDOM),
        (".streamlit/secrets.toml", 'weather = "~"', RANDOM),
        ("settings.py", "DATABASES = {'default': {'PASSWORD': '~'}}", WORD),
        ("settings.py", "EMAIL_HOST_PASSWORD = '~'", "plum tree grow slow"),
        ("settings/production.py", "JWT_SECRET = os.getenv('JWT_SECRET', '~')", MIXED),
        ("wp-config.php", "define( 'DB_PASSWORD', '~' );", MIXED),
        ("config/dev.exs", 'config :shop, password: "~"', MIXED),
        ("config.js", "module.exports = { jwtSecret: '~' }", "plum-tree-42"),
        ("deploy.sh", "export PGPASSWORD=~\n", WORD),
        ("Makefile", "DB_PASSWORD := ~\n", MIXED),
        ("Dockerfile", "ENV DB_PASSWORD ~\n", MIXED),
        ("shop.service", "Environment=DB_PASSWORD=~\n", WORD),
        ("stack.json", r'{"env": "PORT=1\nDB_PASSWORD=~\nDEBUG=1"}', MIXED),
        ("pom.xml", "<password><![CDATA[~]]></password>", MIXED),
    ],
)
async def test_a_secret_is_known_in_each_way_of_writing_it_down(project, name, text, value):
    text = text.replace("~", value)
    known = await known_in(project, {name: text})
    assert value not in shown(known, text)
    assert value not in shown(known, f"tried <{value}> twice")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "PASSWORD_RULE=alphanumeric\nMAX_TOKENS=4096\nAUTH=oauth2/pkce\n"),
        (".env", "API_KEY_LOCATION=query-string\nAPI_KEY_HEADER=x-shop-key\n"),
        (".env", "HOME_URL=http://localhost:3000/@me\nLIB=git+ssh://git@git.invalid:lib.git@v2\n"),
        (".env", f"PUBLIC_SHEET=https://sheets.invalid/d/{RANDOM}\n"),
        ("database.yml", 'password: <%= credentials.dig("database", "shop_login") %>\n'),
        ("vars.yml", """db_password: "{{ lookup('env', 'SHOP_LOGIN') }}"\n"""),
        ("database.yml", 'host: <%= ENV.fetch("DB_HOST", "shop-db-7") %>\n'),
        ("config.yml", "password:\n  min_length: 8\n  hint: At least 8 letters\n"),
        ("config.yml", f"keys:\n  key_id: {RANDOM}\ncommit: {RANDOM[::-1]}\n"),
        ("compose.yml", "secrets:\n  - shop_db_password_v2\ncommand: login --password-stdin\n"),
        ("vite.config.js", "export default { credentials: 'same-origin', password: label }"),
        ("deploy.sh", 'PASSWORD=$(cat pw)\nDB_PASSWORD="$1"\n'),
        ("compose.yml", "environment:\n  - DB_PASSWORD=${DB_PASSWORD:?Missing}\n"),
        ("countries.json", json.dumps({"PW": "Палау", "SK": "Szlovákia"})),
        ("values.yaml", "existingSecret: shop-redis\nclientSecret: $dex.github.clientSecret\n"),
        ("plum-shop/compose.yml", "password: plumshop\nimage: plumshop\n"),
        ("orchard/.env", "DB_PASSWORD=orchard\n"),
        ("cypress.config.ts", "export default { password: 'plums' }"),
        ("tests/settings.py", f"DB_PASSWORD = '{WORD}'\n"),
    ],
)
async def test_settings_that_only_look_like_these_are_left_alone(project, name, text):
    assert shown(await known_in(project, {name: text}), text) == text


@pytest.mark.parametrize("name", ["snippets.json", "auth.json"])
async def test_code_and_prose_inside_a_json_string_make_no_word_a_secret(project, name):
    guide = "**API token:**\n\n1. Log in\nuser = {\n  password: await hash(it),\n  pwd: Date;\n}"
    known = await known_in(project, {name: json.dumps({"guide": guide})})
    assert known.find(f"{json.dumps(guide)}\nawait new Date;") == []


@pytest.mark.parametrize(
    ("name", "text", "printed"),
    [
        (".env", r'DB_PASSWORD="Plum\$tree31"', "Plum$tree31"),
        (".env", "DB_PASSWORD=Plum$$tree31", "Plum$tree31"),
        (".env", "DB_PASSWORD='Plum$tree31'", "Plum$$tree31"),
        (".env", "DB_PASSWORD='Plum$tree31!'", r"Plum\$tree31!"),
        (".env", "DB_PASSWORD='Plum$tree31!'", r"Plum\$tree31\!"),
        (".env", 'DB_PASSWORD="Plum\'tree31"', r"Plum'\''tree31"),
        (".env", "DB_PASSWORD='Plum&tree31'", "Plum&amp;tree31"),
        (".env", "DB_PASSWORD='Plum&tree31'", r"Plum\u0026tree31"),
        (".env", "DB_PASSWORD='Plum/tree31'", r"Plum\/tree31"),
        ("config.yml", "password: 'Plum''tree31'", "Plum'tree31"),
        ("web.config", '<add text="Server=db;Password=Plum&amp;tree31" />', "Plum&tree31"),
    ],
)
async def test_a_secret_is_known_with_and_without_its_escapes(project, name, text, printed):
    known = await known_in(project, {name: text})
    assert "tree31" not in shown(known, f"{text}\ntried <{printed}> twice")


@pytest.mark.parametrize("name", ["repo/.env.local", "repo/packages/config.yml", ".env"])
async def test_the_settings_above_an_opened_package_are_known(project, name):
    lay_out(project, {"repo/.git/HEAD": "", "repo/packages/api/a.py": ""})
    known = await known_in(project / "repo/packages/api")
    lay_out(project, {name: f"DB_PASSWORD: {MIXED}"})
    await known.refresh()
    assert known.find(MIXED)


def export(**values):
    return json.dumps({"rows": ["plain row"] * 50_000, **values})


async def test_a_large_data_file_gives_its_secrets_before_any_call_names_it(project):
    key = private_key()
    text = export(clientSecret=RANDOM, url=f"amqp://app:{MIXED}@queue", pem="\n".join(key))
    known = await known_in(project, {"realm.json": text})
    assert all(known.find(value) for value in (RANDOM, MIXED, key[2]))


async def test_data_sets_past_the_allowance_are_read_once_they_are_named(project, monkeypatch):
    monkeypatch.setattr(sources, "_MOST_SKIMMED_BYTES", 1_000_000)
    known = await known_in(project, {"a.json": export(), "b/c.json": export(password=MIXED)})
    assert not known.find(MIXED)
    known.watch([project / "b/c.json"])
    await known.refresh()
    assert known.find(MIXED)
