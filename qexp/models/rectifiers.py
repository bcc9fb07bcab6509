"""A network of ReLU units."""

from qexp.models.network import Network


def Rectifiers(sizes: list[int], key: str) -> Network:
    """Return `Network(sizes, True, key)`."""
    return Network(sizes, True, key)
