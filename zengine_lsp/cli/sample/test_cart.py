import unittest

from cart import Item, total


class TotalTest(unittest.TestCase):
    def test_an_empty_cart_costs_nothing(self):
        self.assertEqual(total([]), 0)

    def test_quantities_multiply(self):
        self.assertEqual(total([Item("tea", 2.50, quantity=4)]), 10.00)

    def test_tax_is_on_the_whole_cart(self):
        stickers = [Item(name, 0.99) for name in ("cat", "dog", "owl", "fox")]
        self.assertEqual(total(stickers, tax_rate=0.075), 4.26)
