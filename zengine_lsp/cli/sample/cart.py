"""A shopping cart."""

from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: float
    quantity: int = 1


def total(items: list[Item], tax_rate: float = 0.0) -> float:
    """The price of everything in the cart, with tax, to the cent."""
    lines = [round(item.price * item.quantity * (1 + tax_rate), 2) for item in items]
    return round(sum(lines), 2)
