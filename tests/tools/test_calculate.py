import pytest

from zengine_lsp.tools.tool import ToolError


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("0.1 + 0.2", "0.3"),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "0.666666666666666666666666666667 (rounded)"),
        ("2 ^ 100", "1267650600228229401496703205376"),
        ("-7 // 2 + 7 % 4", "-1"),
        ("round(2.675, 2)", "2.68"),
        ("round(-2.5)", "-3"),
        ("sum([19.99, 5.01,\n 1_000]) / max(2, 4)", "256.25"),
        ("sqrt(1.44)", "1.2"),
        ("2 ** 0.5", "1.41421356237309504880168872421 (rounded)"),
        ("1.0001 ** 100000 > 22000", "true"),
        ("0.1 + 0.2 == 0.3", "true"),
        ("floor(pi * 100)", "314 (rounded)"),
    ],
)
async def test_answers_are_exact_or_say_that_they_are_not(call, expression, answer):
    assert (await call("calculate", expression=expression)).text == answer


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("1 / 0", "divides by zero"),
        ("9 ** 9 ** 9", "digits"),
        ("1e999999999", "digits"),
        ("sqrt(-1)", "undefined"),
        ("ln(0)", "undefined"),
        ("1,000 + 1", "thousands separators"),
        ("$5 + 1", "cannot be read"),
        ("(" * 900 + "1" + ")" * 900, "cannot be read"),
        ("print(1)", "not supported"),
        ("(1).real", "not supported"),
    ],
    ids=lambda value: value[:20],
)
async def test_what_cannot_be_calculated_is_refused(call, expression, reason):
    with pytest.raises(ToolError, match=reason):
        await call("calculate", expression=expression)
