"""What stands in place of a credential that is Z Engine's own."""

KEY_PLACEHOLDER = "[model key withheld]"
TOKEN_PLACEHOLDER = "[token withheld]"
