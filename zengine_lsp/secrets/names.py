"""What the name of a variable or a setting says about its value."""

from functools import lru_cache

from msgspec import Struct

from zengine_lsp.text.regex import Regex

_PASSWORDS = (
    "pass(?:word|wd|phrase|code|wort)?|pwd|pw|psk|mnemonic|kennwort|mot.?de.?passe|senha|"
    "contrase[nñ]a|wachtwoord|has[lł]o|пароль|密码|パスワード|비밀번호"
)
_TOKENS = "secret|token|credentials?|creds|authorization|bearer|geheim(?:nis)?"
_KEYS = (
    "key|auth|salt|pepper|seed|cookie|sig(?:nature)?|pat|pin|api|clave|community|login|bot|otp|jwt|"
    "hmac|fernet|sas|sk|licen[sc]e|session|access|private|recovery|(?:web)?hook"
)
HINT = Regex(f"{_PASSWORDS}|{_TOKENS}|{_KEYS}")
"""Every secret-like name holds a match, once it is in lower case."""

_SAYS_PASSWORD = Regex(rf"(?:{_PASSWORDS})(?![a-z])")
_SAYS_SECRET = Regex(rf"(?:{_TOKENS})(?![a-z])")
_SAYS_KEY = Regex(rf"(?:(?<![a-z])(?:{_KEYS})|key)(?![a-z])")
_LEAVES_NO_DOUBT = Regex(
    r"(?:pass(?:word|wd|phrase|code)|pwd|(?:(?<![a-z])|db|pg|store|key|require|ssh|smtp|admin)pass|"
    r"(?<![a-z])(?:pw|psk)|secret|token|authorization|credentials?|"
    r"(?:api|access|secret|private|signing|encryption|master|account|auth|license|app) ?key"
    r"(?: base)?)(?: ?\d+| (?:v\d|prod|production|live|staging|dev|local|old|new|backup))?$"
)
_IS_NO_SECRET = Regex(
    r"(?<![a-z])(?:public|pub|publishable|page|next(?! ?auth)|cursor(?! api)|continuation|csrf|"
    r"xsrf|cache|hash|idempotency|hashed|digest|fingerprint|sha\d*|checksum)(?![a-z])|"
    r"(?<![a-z])(?:id|name|path|file|dir|type|length|header|field|label|regex|pattern|version|"
    r"algorithm|hasher|encoder|encoding|backend|provider|driver|prefix|issuer|audience|region|"
    r"mode|model|policy|format|scheme|method|scopes?|host|domain|email|username)$"
)
_IS_SECRET_ANYWAY = Regex(
    r"(?<!hashed )(?:password|secret|salt)$|"
    r"^(?!.*(?:pub|hashed)).*(?:(?:access|auth|api) token|(?:secret|api|private) key)$"
)
_NAMES_A_RESOURCE = Regex(r"(?:existing|pull|tls) secret$")
"""In Kubernetes, a secret is also a thing with a name."""
_HUMP = Regex(r"(?<=[a-z0-9])(?=[A-Z])|[_.-]+")


class SecretName(Struct, frozen=True):
    kind: str
    is_certain: bool
    """The name can only mean a credential, as `db_password` does and `session_key` does not."""


@lru_cache(maxsize=8192)
def secret_name(name: str) -> SecretName | None:
    words = _words_of(name)
    if _IS_NO_SECRET.search(words) and not _IS_SECRET_ANYWAY.search(words):
        return None
    if _NAMES_A_RESOURCE.search(words):
        return None
    if _SAYS_PASSWORD.search(words):
        kind = "password"
    elif _SAYS_SECRET.search(words):
        kind = "secret" if "secret" in words else "token"
    elif _SAYS_KEY.search(words):
        kind = "key"
    else:
        return None
    return SecretName(kind, _LEAVES_NO_DOUBT.search(words) is not None)


def is_public_name(name: str) -> bool:
    """Whether a name says that its value is no secret, as `client_id` and `public_key` do."""
    return _IS_NO_SECRET.search(_words_of(name)) is not None


def _words_of(name: str) -> str:
    return _HUMP.sub(" ", name).strip().lower()
