"""Z Engine's own keys are hidden from commands and text, and a stand-in for one is left alone."""

import base64
import itertools
import json
import re
import subprocess
import textwrap
from urllib.parse import quote

import pytest

from tests.support.made_up_secrets import ALPHANUMERIC, noise
from tests.support.made_up_secrets import keys as made_up_keys
from zengine_lsp.config.settings import Settings
from zengine_lsp.secrets.keys import ApiKeys, api_keys, without_keys

HEX_KEY = noise(32, alphabet="0123456789abcdef")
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


PASSWORD = "the-gateway-opens-at-nine-for-our-team"
DUMPS = ["xxd", "xxd -u -g1", "xxd -g4 -c32", "xxd -p", "hexdump -C", "hexdump", "od -An -tx1"]
in_any_spelling = pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)


def knowing(*values):
    keys = ApiKeys()
    keys.learn(values)
    return keys


def redacted_both_ways(keys, text):
    """A journal's line must come out as its text does."""
    redacted = keys.redact(text)
    assert json.loads(keys.redact_json(json.dumps({"text": text}))) == {"text": redacted}
    return redacted


def unwrapped(text):
    """Without the line breaks of `SPELLINGS`, and what they put before a line."""
    return re.sub(r"\r?\n(7\t  |\+\t|k8s/a.yaml:2:| )?", "", text)


def printed(command, text):
    return subprocess.check_output(command.split(), input=text, text=True)


@in_any_spelling
def test_a_key_is_replaced_in_any_spelling_wherever_it_starts(spell):
    keys = knowing(key := f'{noise(45)}/+???>>>"{noise(45, "end")}')
    for lead in range(60):
        text = spell(f"{' ' * lead}{key}\n".encode())
        rest_of_lead = re.escape(unwrapped(spell(b" " * (lead - lead % 3))).rstrip("="))
        left = rf"{rest_of_lead}.{{0,8}}(\[model key withheld\])+.{{0,10}}"
        assert re.fullmatch(left, unwrapped(redacted_both_ways(keys, text)))


@in_any_spelling
def test_any_part_of_a_token_is_replaced(spell):
    token = noise(90)
    keys = ApiKeys(tokens=lambda: frozenset({token}))
    for start, size in itertools.product(range(0, 77, 4), (13, 40)):
        redacted = redacted_both_ways(keys, spell(token[start : start + size].encode()))
        assert re.fullmatch(r".?\[token withheld\](\s+\[token withheld\])*.{0,3}\n?", redacted)


@pytest.mark.parametrize("key", [it for _, it in made_up_keys()] + [HEX_KEY])
def test_twelve_characters_give_a_key_away_and_fewer_are_left(key):
    keys = knowing(key)
    for lead in range(8):
        text = f"{'.' * lead}{key[-12:]}, {key[-4:]}"
        assert keys.redact(text) == f"{'.' * lead}[model key withheld], {key[-4:]}"
    assert keys.redact(key[-11:]) == key[-11:]
    assert keys.redact(f"a {key} b") == "a [model key withheld] b"


@pytest.mark.parametrize("command", DUMPS)
@pytest.mark.parametrize("key", [f"sk-{noise(48)}", HEX_KEY, PASSWORD])
def test_a_dump_shows_a_key_neither_in_hex_nor_in_its_column_of_text(command, key):
    other = "".join(chr(33 + (ord(each) + place) % 90) for place, each in enumerate(key))
    for lead in range(16):
        dump, others = (printed(command, f'{"~" * lead}"{it}"{"~" * 20}') for it in (key, other))
        lines = redacted_both_ways(knowing(key), dump).splitlines()
        telling = []
        for line, other_line in zip(lines, others.splitlines(), strict=True):
            before, _, after = line.partition("[model key withheld]")
            left = before.ljust(len(other_line) - len(after), "\0") + after
            telling += [
                it for it, same in zip(left, other_line, strict=True) if it not in ("\0", same)
            ]
        # A digit stays where one beside a line break happens to fit. Plain `hexdump` prints pairs
        # of bytes, and can also leave one of the key's at each end.
        assert len(telling) <= (5 if command == "hexdump" else 1)


@pytest.mark.parametrize("command", ["od -c", "od -An -c", "fold -w 20", "cat -n"])
def test_a_key_that_is_spaced_out_or_folded_is_replaced_whole(command):
    keys = knowing(key := f"sk-{noise(48)}")
    for lead in range(16):
        redacted = redacted_both_ways(keys, text := printed(command, f"{'~' * lead}{key}~"))
        assert re.fullmatch(r"(?:[\s\d~]|\[model key withheld\])+", redacted)
        numbering = "".join(re.findall(r"(?m)^\d{7}|1(?=\t)", text))
        assert len(re.findall(r"\d", redacted)) == len(numbering)


@in_any_spelling
def test_what_all_keys_of_a_kind_share_is_kept(spell):
    claims = base64.urlsafe_b64encode(b'{"iss":"https://sign-in.shop.test","sub":"71"}').decode()
    header = base64.urlsafe_b64encode(b'{"alg":"RS256","typ":"JWT"}').decode()
    bedrock = "ABSK" + base64.b64encode(b"BedrockAPIKey-").decode()[:18]
    for shared in ("sk-ant-api03-", f"{header}.{claims.rstrip('=')}.", bedrock, "gateway-staging-"):
        keys = knowing(key := shared + noise(60))
        assert keys.redact(text := spell((shared + noise(60, "other")).encode())) == text
        assert "[model key withheld]" in keys.redact(spell(key.encode()))


def test_the_words_of_a_chosen_password_are_kept():
    text = "the-gateway-opens-at-nine, the - gateway - opens-at-nine-for-our-team"
    keys = knowing(PASSWORD)
    assert keys.redact(f"{text} {PASSWORD}") == f"{text} [model key withheld]"


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", ALPHANUMERIC, f"{ALPHANUMERIC}-_"])
def test_random_keys_are_not_taken_for_words(alphabet):
    for seed in range(300):
        key = noise(32, seed, alphabet)
        assert knowing(key).redact(key[-16:]) == "[model key withheld]"


def test_a_short_random_key_is_not_taken_for_words_where_dashes_cut_it_up():
    for key in ("sk-Vb3_kQx9-Tm2aZ_pL7-wRc", "sk-eHonyB-wu8Dq_Liv4-sOk"):
        assert knowing(key).redact(key[:18]) == "[model key withheld]"


def test_a_key_that_is_escaped_twice_is_replaced():
    keys = knowing(key := 'pässwörd "grüne" wiese 9')
    redacted = redacted_both_ways(keys, json.dumps(json.dumps(key)))
    assert json.loads(json.loads(redacted)) == "[model key withheld]"


def test_a_name_in_a_header_hides_no_part_of_itself():
    keys = knowing("ShopInternalPlatform2024", "2024-01-15-release-train", "SHOP_INTERNAL_TOOLS")
    assert keys.redact(text := "class InternalPlatform: 15-release-train INTERNAL_TOOLS") == text


@pytest.mark.parametrize(
    "name", ["claude-sonnet-4-5-20250929", "gpt-4o-2024-08-06", "Qwen3-235B-A22B-Instruct-2507"]
)
def test_a_header_that_holds_settings_hides_its_key_and_not_the_model(name):
    config = json.dumps({"api_key": f"sk-{noise(40)}", "override_params": {"model": name}})
    keys = knowing(config, f"https://gateway.test/{HEX_KEY}/deployments/{name}", f"{name}-europe")
    text = f'MODEL = "{name}"; ACCOUNT = "{HEX_KEY}"'
    assert keys.redact(f"{text} sk-{noise(40)}") == f"{text} [model key withheld]"


def test_the_text_around_a_key_is_kept():
    keys = knowing(key := f"sk-ant-api03-{noise(95)}")
    for part in (key[:30], key[:25]):
        text = "expected {}... (from .env)\nERROR 401, sent: {}\n{}  FAILED: expired"
        redacted = keys.redact(text.format(part, key, key.encode().hex()))
        assert redacted == text.format(*["[model key withheld]"] * 3)


@pytest.mark.parametrize("key", ["tk-5c1e8b07aa93", "Zq8Lw3Xv7Rt1", "pass-w0rd"])
def test_a_short_key_is_found_wherever_base64_wraps_it(key):
    for lead in range(60):
        assert "withheld" in knowing(key).redact(SPELLINGS["wrapped"](b"~" * lead + key.encode()))


def test_a_password_is_found_in_wrapped_base64_that_json_has_escaped():
    for lead, key in itertools.product(range(60), ("by-noon-on-the-ninth", PASSWORD)):
        text = json.dumps(SPELLINGS["wrapped"](b"~" * lead + key.encode()))
        assert "withheld" in knowing(key).redact(text)


def test_punctuation_in_a_key_is_part_of_it_and_padding_is_not():
    keys = knowing(key := "mJ6iG^fzvfc^LBgvZgDx#5UM1my8Flpm", "A" * 21 + noise(60))
    assert keys.redact(f"{key[:14]} {'A' * 400}") == f"[model key withheld] {'A' * 400}"


def test_an_escaped_key_is_found_in_a_journal_line_beside_a_lone_surrogate():
    keys = knowing(key := 'pässwörd "grüne" wiese 9')
    line = json.dumps(f"caf\udce9 {json.dumps(key)}", ensure_ascii=False)
    assert keys.redact_json(line) == '"caf\udce9 \\"[model key withheld]\\""'


def test_a_journal_line_stays_json_when_a_key_seems_to_start_in_an_escape():
    keys = knowing(key := f"{noise(20)}n{noise(20, 'end')}")
    assert redacted_both_ways(keys, f'"é"\n{key[21:]}"') == '"é"\n[model key withheld]"'


def test_what_a_key_decodes_to_is_not_the_key():
    keys = knowing(base64.b64encode(b"shop-staging-7").decode())
    assert keys.redact("cd shop-staging-7") == "cd shop-staging-7"
