"""Decides which addresses `WebFetch` may connect to. It looks nothing up."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network

Address = IPv4Address | IPv6Address

_CARRY_IPV4 = (IPv6Network("64:ff9b::/96"), IPv6Network("::/96"), IPv6Network("::ffff:0:0:0/96"))


def refusal(address: Address, allow_private: bool) -> str | None:
    """Why the address may not be fetched, as the end of a sentence, or None if it may."""
    address = _unwrapped(address)
    if address.is_link_local or address.is_multicast or address.is_unspecified:
        # Cloud machines hand out their credentials on a link-local address.
        return "a link-local, multicast or unspecified address, which is never fetched"
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    if allow_private or (address.is_global and not is_site_local):
        return None
    kind = "loopback" if address.is_loopback else "private"
    return f"a {kind} address. The user can allow those with web.allow_private in the settings"


def _unwrapped(address: Address) -> Address:
    """Returns the IPv4 address that an IPv6 address embeds, so that it is judged as that one."""
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in network for network in _CARRY_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
