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
