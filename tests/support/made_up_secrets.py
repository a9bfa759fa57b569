"""Credentials that open nothing. They are put together here, so that no file holds one."""

import base64
import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits
_UPPER = string.ascii_uppercase + "234567"


def noise(length, seed=0, alphabet=ALPHANUMERIC):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def github_token(seed=0):
    return "_".join(["ghp", noise(36, seed)])


def keys(seed=0):
    """The kind and value of one of each known format."""
    digits = noise(12, seed, string.digits)
    claims = [f'{{"alg":"HS{digits[:3]}"}}', f'{{"sub":"{digits}"}}']
    parts = [base64.urlsafe_b64encode(each.encode()).decode().rstrip("=") for each in claims]
    return [
        ("AWS key", "".join(["AK", "IA", noise(16, seed, _UPPER)])),
        ("GitHub token", github_token(seed)),
        ("GitHub token", "_".join(["github", "pat", noise(22, seed), noise(59, seed)])),
        ("Slack token", "-".join(["xoxb", digits, digits[::-1], noise(24, seed)])),
        ("OpenAI key", "-".join(["sk", noise(48, seed)])),
        ("OpenAI key", "-".join(["sk", "proj", noise(120, seed, f"{ALPHANUMERIC}_-")])),
        ("Anthropic key", "-".join(["sk", "ant", "api03", noise(95, seed, f"{ALPHANUMERIC}_-")])),
        ("Stripe key", "_".join(["sk", "live", noise(24, seed)])),
        ("Google key", "".join(["AI", "za", noise(35, seed, f"{ALPHANUMERIC}_-")])),
        ("JWT", ".".join([*parts, noise(43, seed)])),
    ]


def private_key(seed=0):
    """Its lines."""
    label = " ".join(["RSA", "PRIVATE", "KEY"])
    body = [noise(64, f"{seed} {row}", f"{ALPHANUMERIC}+/") for row in range(6)]
    return [f"-----BEGIN {label}-----", *body, f"{noise(10, seed)}==", f"-----END {label}-----"]
