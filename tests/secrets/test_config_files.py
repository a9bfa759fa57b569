"""Which values of env and config files, and of the environment, are known secrets."""

import base64
import json
import os
import time
from urllib.parse import quote

import pytest

from tests.support.made_up_secrets import noise, private_key
from tests.support.repositories import shell
from tests.support.watching import lay_out
from zengine_lsp.secrets import sources
from zengine_lsp.secrets.config_files import secrets_in_environment
from zengine_lsp.secrets.detection import search
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.secrets.redactor import Redactor
from zengine_lsp.workspace.workspace import Workspace

CHOSEN = "Plum" + "tree2031!"
RANDOM = noise(32)


async def known_in(project, files=(), **variables):
    lay_out(project, dict(files))
    known = KnownSecrets(Workspace((project,)), lambda: [variables])
    await known.refresh()
    return known


def shown(known, text):
    return Redactor().including(search(text, [known.find]).secrets).redact(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "A=1\nADMIN_PASSWORD=@\n"),
        ("api/deep/.env.production", "export SMTP_PASS='@' # mail\r\n"),
        ("prod.env", '# OLD_PASSWORD="@"\n'),
        (".envrc", "export PGPASSWORD=@"),
        ("setenv.sh", "export DB_PASSWORD='@'"),
        ("bin/deploy.sh", "DB_PASSWORD='@' ./migrate"),
        ("infra/main.tf", 'password = "@"'),
        ("Dockerfile", 'ENV DB_PASSWORD="@"'),
        ("secrets/db", "@\n"),
        ("Keys.plist", "<key>ApiPassword</key>\n<string>@</string>"),
        (".env", "DATABASE_URL=postgres://app:@@db/shop"),
        (".env", "NEXTAUTH_SECRET=@"),
        ("app.ini", "[db]\npassword = @ ; rotated\n"),
        ("conf/app.toml", 'db = { user = "a", password = "@" }'),
        ("deploy/db.yaml", "db:\n  password: @\n"),
        ("config.yml", "secret: >-\n  @\n"),
        ("config.yml", "db: {password: @, port: 1}\n"),
        ("pod.yaml", "env:\n  - name: DB_PASSWORD\n    value: @\n"),
        ("docker-compose.yml", "environment:\n  - MYSQL_ROOT_PASSWORD=@\n"),
        ("compose.yaml", "environment:\n  P: ${DB_PASSWORD:-@}\n"),
        ("database.yml", 'password: <%= ENV.fetch("DB_PASSWORD", "@") %>\n'),
        ("database.yml", "password: <%= ENV.fetch('DB_PASSWORD') { '@' } %>\n"),
        ("database.yml", """password: "<%= ENV['DB_PASSWORD'] || '@' %>"\n"""),
        ("vars.yml", """db_password: "{{ lookup('env', 'DB') | default('@', true) }}"\n"""),
        ("shop.yaml", 'password: {{ .Values.password | default "@" }}\n'),
        ("secret.yaml", 'password: {{ .Values.password | default "@" | quote }}\n'),
        ("vars.yml", """db_password: "{{ env_var('DB_PASSWORD', '@') }}"\n"""),
        ("creds.json", '{"a":{"clientSecret":"@"}}'),
        ("appsettings.json", '{"Db": "Server=db;Password=@;Pooling=true"}'),
        ("application.properties", "spring.datasource.password=@"),
        ("settings.xml", "<server><password>@</password></server>"),
        ("web.config", '<add key="ApiToken" value="@" />'),
        (".npmrc", "//packages.internal/:_authToken=@"),
        (".netrc", "machine a login b password @"),
        (".pgpass", "db:5432:shop:app:@"),
        ("redis.conf", "requirepass @\n"),
        ("prod.tfvars", 'db_password = "@"'),
        ("site/settings.py", 'DB_PASSWORD = "@"'),
        ("secrets/db_password.txt", "@\n"),
    ],
)
async def test_a_value_under_a_secret_like_name_is_found_anywhere(project, name, text):
    files = {name: text.replace("@", CHOSEN, 1), ".gitignore": "*\n"}
    assert CHOSEN not in shown(await known_in(project, files), f"tried <{CHOSEN}> twice")


@pytest.mark.parametrize(
    "value",
    [
        "password",
        "changeme",
        "postgres",
        "true",
        "secret",
        "password123",
        "dev-secret-key",
        "your-key-here",
        "${OTHER}",
        "$OTHER",
        "/run/secrets/db",
        "<password>",
        "not-needed",
        "minioadmin",
        "None",
        "xxxxxxxx",
        "1.2.3",
    ],
)
async def test_placeholders_and_common_words_are_no_secrets(project, value):
    text = f"DB_PASSWORD={value}\n{value}\n"
    assert shown(await known_in(project, {".env": text}, JWT_SECRET=value), text) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env.example", f"DB_PASSWORD={CHOSEN}"),
        ("node_modules/a/.env", f"DB_PASSWORD={CHOSEN}"),
        (".env", f"PASSWORD_FILE={CHOSEN}\nGREETING={CHOSEN}"),
    ],
)
async def test_samples_dependencies_and_plain_settings_give_none(project, name, text):
    assert (await known_in(project, {name: text})).find(CHOSEN) == []


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("DB_PASSWORD=@", "{Xk9#mq2Lp"),
        ("DB_PASSWORD=@", "12.5Plums!"),
        ("DB_PASSWORD=@", "NotYour8usiness!"),
        ("AWS_SECRET_ACCESS_KEY=@", f"/Wj/{RANDOM}"),
        ("DB_PASSWORD_REPLICA=@", "correct" + "mulebattery"),
        ("CACHE_REDIS_PASSWORD=@", CHOSEN),
        ("HASH_SALT=@", CHOSEN),
        ("ERRORS_DSN=https://@@errors.invalid/2", RANDOM),
        ("CHAT_WEBHOOK_URL=https://chat.invalid/12/@", RANDOM),
    ],
)
async def test_an_unusual_name_or_value_is_known_too(project, line, value):
    known = await known_in(project, {".env": line.replace("@", value, 1)})
    assert value not in shown(known, f"tried <{value}> twice")


async def test_settings_about_secrets_are_no_secrets(project):
    text = "PASSWORD_HASHER=argon2id_v19\nTOKEN_TTL=3600s\nAPI_MODEL=gpt-4o-2024-08-06\n"
    assert shown(await known_in(project, {".env": text}), text) == text


async def test_a_password_that_is_a_word_is_hidden_wherever_it_is_a_whole_word(project):
    known = await known_in(project, {".env": "DB_PASSWORD=walnut\nPIN_PASS=4821\n"})
    code = "def walnut():\n    walnuts = trees.walnut + walnut_size\n    return 4821\n"
    assert shown(known, code) == code
    for line in [
        "3\tDB_PASSWORD=walnut",
        "walnut",
        "a/.env:1:DB_PASSWORD=walnut",
        "x://a:walnut@b",
        "mysql -uadmin -pwalnut shop",
        "8080 admin walnut 4821",
        "Login with 'walnut' failed.",
        r"['admin', 'walnut'] 'a\nwalnut\n'",
    ]:
        assert "walnut" not in shown(known, f"{line}\n")
    assert "4821" not in shown(known, "a\n4821\n")


async def test_a_password_that_is_also_the_databases_name_is_left_alone(project):
    text = "POSTGRES_DB=orchard\nPOSTGRES_PASSWORD=orchard\n"
    assert shown(await known_in(project, {".env": text}), text) == text


def test_ordinary_variables_are_no_secrets():
    variables = {"PWD": "/a1", "OLDPWD": "/b", "SSH_AUTH_SOCK": "/tmp/ssh-X1b2/agent.7"}
    variables |= {"MAX_TOKENS": "4096", "TERM_SESSION_ID": RANDOM, "OPENAI_API_KEY": "mango"}
    assert list(secrets_in_environment(variables)) == []


async def test_there_is_no_limit_on_the_count(project):
    values = [f"Plum{number}tree!" for number in range(1500)]
    lines = (f"USER{number}_PASSWORD={value}" for number, value in enumerate(values))
    known = await known_in(project, {".env": "\n".join(lines)})
    assert "Plum" not in shown(known, " ".join(values))


@pytest.mark.parametrize("width", [64, 30, 17])
@pytest.mark.parametrize("name", ["key.pem", "deploy/id_ed25519", "account.json"])
async def test_any_part_of_a_private_key_is_found(project, name, width):
    lines = private_key()
    whole = "\n".join(lines)
    known = await known_in(project, {name: json.dumps({"a": whole}) if "json" in name else whole})
    assert shown(known, f"<{lines[3][-width:]}>") == "<[secret withheld by the user: private key]>"


@pytest.mark.parametrize(
    "encode",
    [
        lambda value: base64.b64encode(value.encode()).decode(),
        lambda value: "Basic " + base64.b64encode(f"me:{value}".encode()).decode(),
        lambda value: base64.encodebytes(f"{'n' * 52}{value}\n".encode()).decode(),
        lambda value: value.encode().hex(),
        lambda value: quote(value, safe=""),
    ],
    ids=["base64", "within base64", "across a wrapped line", "hex", "in a URL"],
)
async def test_an_encoded_value_is_found(project, encode):
    encoded = encode(CHOSEN)
    text = shown(await known_in(project, DB_PASSWORD=CHOSEN), encoded)
    assert not [word for word in encoded.removeprefix("Basic ").split() if word in text]


async def test_a_file_that_changes_or_appears_is_noticed_and_nothing_is_forgotten(project):
    lay_out(project, {".env": "A_TOKEN=first4821a", "a/b/c.txt": ""})
    for path in (project, *project.rglob("*")):
        os.utime(path, (time.time() - 60,) * 2)
    known = await known_in(project)
    lay_out(project, {".env": "A_TOKEN=other4821a", "a/b/new/.env": "A_TOKEN=third4821a"})
    await known.refresh()
    assert "4821" not in shown(known, "first4821a other4821a third4821a")


async def test_a_pipe_named_env_and_a_file_in_utf16_stop_nothing(project):
    os.mkfifo(project / ".env")
    (project / ".env.local").write_text(f"DB_PASSWORD={CHOSEN}\r\n", encoding="utf-16")
    known = KnownSecrets(Workspace((project,)), list)
    known.watch([project / ".env", project / "gone"])
    await known.refresh()
    assert known.find(CHOSEN)


async def test_a_folder_that_a_call_named_before_it_was_found_is_still_searched(project):
    known = await known_in(project)
    lay_out(project, {"api/.env": f"DB_PASSWORD={CHOSEN}"})
    known.watch([project / "api"])
    await known.refresh()
    assert known.find(CHOSEN)


async def test_a_long_chat_still_follows_every_file_that_it_has_named(project):
    key = private_key()
    names = [".env", *(f"module_{number}.py" for number in range(350))]
    known = await known_in(project, dict.fromkeys(names, "x"))
    known.watch(project / name for name in names)
    await known.refresh()
    lay_out(project, {".env": f"DB_PASSWORD={CHOSEN}", "module_170.py": "\n".join(key)})
    await known.refresh()
    assert known.find(CHOSEN)
    assert known.find(key[1])


CHANGES = [
    "echo $LINE >> a/b/c/app.ini",
    "echo $LINE > a/b/c/.env",
    "mkdir -p a/b/c/d/e; echo $LINE > a/b/c/d/e/.env",
    "echo $LINE > new; mv new a/b/c/app.ini",
    "rm a/b/c/app.ini; echo $LINE > a/b/c/app.ini",
    "mv a/b ../old; mkdir -p a/b/c; echo $LINE > a/b/c/app.ini",
    "echo $LINE >> a/b/c/app.ini",
    "echo $LINE >> ../shared",
    "echo $LINE > ../other; mv ../other ../shared",
    "ln a/b/c/app.ini ../hard; echo $LINE >> ../hard",
    "mv $PWD ../moved; mkdir -p $PWD/a/b/c; echo $LINE > $PWD/a/b/c/app.ini",
]


@pytest.mark.parametrize("reports", ["come", "are lost", "are not offered"])
async def test_the_very_next_refresh_knows_any_new_secret_in_a_large_project(
    project, monkeypatch, reports
):
    def refuse(*_):
        raise OSError

    monkeypatch.setattr(sources, "MANY_PATHS", 1)
    if reports == "are lost":
        monkeypatch.setattr("zengine_lsp.system.fanotify.Marks.reported", lambda _: None)
    elif reports == "are not offered":
        monkeypatch.setattr("zengine_lsp.system.fanotify.Marks.__init__", refuse)
    shell(project, "mkdir -p a/b/c; touch a/b/c/app.ini ../shared; ln -s ../../shared a/.env")
    known = await known_in(project)
    for change in CHANGES:
        shell(project, "find .. -exec touch -t 200101010000 {} +")
        await known.prepare()
        value = f"{CHOSEN[:-1]}-{len(change)}-{time.time_ns() % 10**6}"
        shell(project, f"LINE=DB_PASSWORD={value}; {change}")
        await known.refresh()
        assert value not in shown(known, value), change
    known.close()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tests/staging.json", '{"user": "me", "password": "@"}'),
        ("docs/deploy/hosts.yml", "db:\n  - name: DB_PASSWORD\n    value: @\n"),
        ("locales/feed.xml", "<feed><apiToken>@</apiToken></feed>"),
        ("z/last.json", '{"a": "' + "x " * 999 + '", "url": "Server=db;Password=@;Port=1"}'),
        ("terraform.tfstate", " " * 600_000 + '{"password": "@"}'),
        (".env", "# -\n" * 150_000 + "DB_PASSWORD=@"),
    ],
    ids=lambda it: it[:20],
)
async def test_no_folder_and_no_amount_of_data_hides_a_secret(project, name, text):
    filler = {f"data_{number}.json": " " * 500_000 for number in range(10)}
    known = await known_in(project, {**filler, name: text.replace("@", CHOSEN)})
    assert known.find(CHOSEN)


async def test_a_generated_key_among_the_tests_is_known(project):
    known = await known_in(project, {"tests/live.json": json.dumps({"maps_key": RANDOM})})
    assert known.find(RANDOM)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("locales/es.json", '{"password": "contraseña"}', "contraseña"),
        (".github/workflows/ci.yml", 'run: |\n  echo "PASS: runs as root"', "runs"),
        ("utils/env.py", 'auth_key = os.getenv("S3_AUTH_KEY")', 'os.getenv("S3_AUTH_KEY")'),
    ],
)
async def test_translations_prose_and_code_are_no_secrets(project, name, text, value):
    assert not (await known_in(project, {name: text})).find(value)
