import pytest

# Each defines Cart on line 1 and total on line 2, and uses total in code on line 3 alone.
SOURCES = {
    "a.py": "class Cart:\n  def total(self): pass\nCart().total()\n'total' # total",
    "a.js": "class Cart {\n total() {} }\nnew Cart().total()\n'total' // total",
    "a.ts": "interface Cart {\n total(): number }\ncart.total()\n'total' // total",
    "a.tsx": "class Cart {\n total() { return <b/> } }\ncart.total()\n'total' // total",
    "a.go": "package a; type Cart struct{}\nfunc (c Cart) total() {}\nvar x = c.total()\n// total",
    "a.rs": "struct Cart;\nimpl Cart { fn total() {} }\nfn f() { Cart::total(); }\n// total",
    "a.java": "class Cart {\n void total() {}\n void f() { total(); } }\n// total",
    "a.c": "struct Cart { int n; };\nchar *total(void) {}\nint f() { total(); }\n// total",
    "a.cpp": "class Cart {};\nint shop::Cart::total() {}\nint f() { c.total(); }\n// total",
    "a.cs": "class Cart {\n void total() {}\n void F() { total(); } }\n// total",
    "a.rb": "class Cart\n def total; end; end\nCart.new.total\n'total' # total",
    "a.php": "<?php class Cart {\n function total() {} }\n$c->total();\n'total'; // total",
}


@pytest.mark.parametrize("name", SOURCES)
async def test_each_language_has_definitions_and_references(indexed, name):
    await indexed.build({name: SOURCES[name]})

    assert [each.line for each in await indexed.index.definitions("Cart")] == [1]
    [total] = await indexed.index.definitions("total")
    assert (total.path.name, total.line) == (name, 2)
    assert total.kind == ("function" if name == "a.c" else "method")
    assert [line for _, line in await indexed.index.references("total")] == [2, 3]


async def test_a_qualified_name_finds_its_last_part_with_sources_before_tests(indexed):
    source = "def total(): pass\ndef subtotal(): pass"
    await indexed.build({"tests/a.py": source, "z.py": source, "notes.md": "total"})

    found = await indexed.index.definitions("cart.total()")
    assert indexed.names(each.path for each in found) == ["z.py", "tests/a.py"]
    assert len(await indexed.index.references("Cart::total")) == 2


async def test_a_file_with_a_syntax_error_keeps_its_other_definitions(indexed):
    await indexed.build({"a.py": "def größe(): pass\n\ndef broken(:\n"})

    assert [each.line for each in await indexed.index.definitions("größe")] == [1]
    assert len(await indexed.index.references("größe")) == 1


async def test_symbols_are_completed_closest_first(indexed):
    names = ["create_art", "shopping_cart", "CartItem", "Cart", "unrelated"]
    await indexed.build({"a.js": "".join(f"const {name} = () => 1\n" for name in names)})

    found = await indexed.index.symbols("cart", 10)
    assert [each.name for each in found] == ["Cart", "CartItem", "shopping_cart", "create_art"]
    assert {each.kind for each in found} == {"function"}
    assert len(await indexed.index.symbols("cart", 2)) == 2


async def test_files_are_completed_closest_first(indexed):
    names = ["src/cart.py", "cartoon.png", "my_cart.py", "x/create_art.py", "c/a/r/t.py"]
    await indexed.build(dict.fromkeys([*names, "other.py"], ""))

    assert await indexed.files("Cart") == names


@pytest.mark.parametrize(
    "text", ["", " ", "[^\\", "((", "\0\ud800", "a" * 100_000, "a." * 50_000], ids=range(7)
)
async def test_any_text_is_a_valid_query(indexed, text):
    await indexed.build({"a.py": "def a(): pass"})
    index = indexed.index

    for query in (index.locate, index.files, index.symbols):
        assert len(await query(text, 5)) <= 1
    assert await index.definitions(text) == await index.references(text) == []
    assert "a.py" in await index.repository_map(text, 500)


async def test_a_file_that_is_not_code_at_all_keeps_its_words(indexed):
    await indexed.build({"a.py": "zebra" + "(\n" * 20_000, "b.js": "zebra" + ".b()\n" * 5_000})

    assert sorted(await indexed.locate("zebra")) == ["a.py", "b.js"]
