"""What the name of a host says, without looking it up."""

from ipaddress import ip_address


def is_loopback(host: str | None) -> bool:
    """Whether it means this machine, which no proxy can reach."""
    name = host or ""
    try:
        address = ip_address(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def is_private(host: str | None) -> bool:
    """Whether it is on a home or office network, and not on the internet."""
    name = host or ""
    try:
        return not ip_address(name).is_global
    except ValueError:
        return "." not in name or name.endswith((".local", ".lan", ".internal", ".home.arpa"))
