LARGE = {
    **{
        f"app/part{number % 5}/view{number}.py": f"from core import Engine\nclass View{number}: ..."
        for number in range(100)
    },
    "app/zcore.py": "class Engine: ...\ndef _private(): ...",
    "app/billing/invoice.py": "class Invoice:\n    def apply_discount(self): ...",
    "README.md": "An app.",
}


async def test_an_empty_workspace_has_no_map(indexed):
    await indexed.build()

    assert await indexed.index.repository_map("anything", 6_000) == ""


async def test_a_small_project_is_shown_whole(indexed):
    cart = "class Cart:\n  def total(self):\n    def inner(): ...\ndef empty(): ..."
    await indexed.build({"src/cart.py": cart, "README.md": "A shop."})

    assert await indexed.index.repository_map("hello", 6_000) == (
        "Files, with their main definitions:\nREADME.md\nsrc/cart.py: Cart, empty(), .total()\n"
    )


async def test_a_large_project_shows_the_request_the_folders_and_what_is_most_used(indexed):
    await indexed.build(LARGE)

    text = await indexed.index.repository_map("Discounts are wrong", 600)
    assert text.splitlines()[1] == "app/billing/invoice.py: .apply_discount(), Invoice"
    assert "app/: billing/ 1, part0/ 20" in text
    assert "app/zcore.py: Engine" in text
    assert "README.md" in text


async def test_no_budget_is_exceeded(indexed):
    await indexed.build(LARGE)

    for budget in (0, 1, 30, 77, 200, 1_000, 3_000):
        assert budget - 80 <= len(await indexed.index.repository_map("view", budget)) <= budget


async def test_the_map_is_the_same_however_the_index_came_to_be(indexed):
    await indexed.build(LARGE)
    cold = await indexed.index.repository_map("engine view3 discount", 2_000)

    await indexed.build({"app/zcore.py": LARGE["app/zcore.py"]})

    assert await indexed.index.repository_map("engine view3 discount", 2_000) == cold


async def test_files_of_a_second_root_are_spelled_as_the_tools_take_them(indexed, tmp_path):
    other = tmp_path.resolve() / "other"
    other.mkdir()
    (other / "lib.py").write_text("class Library: ...")
    indexed.workspace.roots += (other,)
    await indexed.build({"a.py": ""})

    assert f"\n{other}/lib.py: Library\n" in await indexed.index.repository_map("", 6_000)


async def test_a_later_map_follows_the_files_and_the_read_rules(indexed):
    async def shown():
        return set((await indexed.index.repository_map("hello", 6_000)).splitlines()[1:])

    await indexed.watch({"cart.py": "class Cart: ...", "tax.py": "class Tax: ..."})
    assert await shown() == {"cart.py: Cart", "tax.py: Tax"}

    indexed.write({"invoice.py": "class Invoice: ..."})
    await indexed.until_found("Invoice", ["invoice.py"])
    assert await shown() == {"cart.py: Cart", "tax.py: Tax", "invoice.py: Invoice"}

    (indexed.root / "invoice.py").unlink()
    await indexed.until_found("Invoice", [])
    assert await shown() == {"cart.py: Cart", "tax.py: Tax"}

    indexed.denied.add("tax.py")
    assert await shown() == {"cart.py: Cart"}
