"""What a change does to the tests that were there, in each language."""

from pathlib import Path

import pytest

from zengine_lsp.verify.proof.edits import edits_to_tests

ROOT = Path("/shop")
SOURCES = {
    "test_cart.py": "LIMIT = 3\nclass TestCart:\n"
    "    def test_sum(self):\n        assert f('a') == 3\n",
    "cart.test.ts": 'describe("cart", () => {\n  it("sums", () => is(3));\n  it("b", g);\n});\n',
    "cart_test.go": "package cart\nfunc TestSum(t *testing.T) {\n\tis(t, 3)\n}\n",
    "lib.rs": "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn sums() { is(3); }\n}\n",
    "package.json": '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}',
    "pyproject.toml": "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n",
    "Makefile": "run:\n\t./serve\n\ntest:\n\t./all\n",
}


def edited(name, old, new):
    source = SOURCES[name]
    assert old in source
    return edits_to_tests({ROOT / name: (source.encode(), source.replace(old, new).encode())}, ROOT)


@pytest.mark.parametrize(
    ("name", "old", "new", "fates"),
    [
        ("test_cart.py", "== 3", "== 4", ["rewrote"]),
        ("test_cart.py", "LIMIT = 3", "LIMIT = 4", ["rewrote"]),
        ("test_cart.py", "class ", "@pytest.mark.skip\nclass ", ["skipped"]),
        ("test_cart.py", "def test_sum", "def old_sum", ["removed"]),
        ("test_cart.py", "def test_sum", "def test_total", []),
        ("test_cart.py", "f('a') == 3", 'f(\n"a",\n) == 3  # three', []),
        ("cart.test.ts", "describe(", "describe.skip(", ["skipped", "skipped"]),
        ("cart.test.ts", 'it("b"', 'it.only("b"', ["skipped", "rewrote"]),
        ("cart.test.ts", '  it("b"', '  // it("b"', ["removed"]),
        ("cart.test.ts", '  it("b"', '  it("c", h);\n  it("b"', []),
        ("cart_test.go", "\tis(", '\tt.Skip("later")\n\tis(', ["skipped"]),
        ("lib.rs", "#[test]", "#[test]\n#[ignore]", ["skipped"]),
        ("lib.rs", "fn f() {}", "fn f() { g() }", []),
    ],
)
def test_a_test_s_fate_is_told_and_a_harmless_edit_is_not(name, old, new, fates):
    edits = edited(name, old, new)
    assert ([each.fate for each in edits.edits], bool(edits.diff)) == (fates, bool(fates))


@pytest.mark.parametrize(
    ("name", "old", "new", "is_told"),
    [
        ("package.json", '"test": "jest"', '"test": "true"', True),
        ("package.json", '"1"', '"2"', False),
        ("pyproject.toml", "-q", "-k nothing", True),
        ("pyproject.toml", "'1'", "'2'", False),
        ("Makefile", "./all", "./some", True),
        ("Makefile", "./serve", "./start", False),
    ],
)
def test_only_the_checks_part_of_a_build_file_is_their_configuration(name, old, new, is_told):
    assert bool(edited(name, old, new).settings) == is_told
