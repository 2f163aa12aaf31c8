"""Sizes past which work is refused before anything is allocated; see docs/limits.md."""

MAX_SIMPLICES = 50_000_000
MAX_CLOSURE_ENTRIES = 500_000_000
MAX_SIMPLEX_DIM = 20
MAX_COMPONENTS = 1_000_000
MAX_MODE_ENTRIES = 200_000_000
MAX_EIGENVECTOR_ENTRIES = 100_000_000
MAX_SMITH_ENTRIES = 25_000_000
MAX_QUADRATURE_POINTS = 1_000_000
MAX_EXACT_TO = 1_000
MAX_DECOMPRESSED_BYTES = 4_000_000_000


def refuse_above(limit: int, size: float, what: str, remedy: str) -> None:
    """Raise a ValueError if `size`, the amount of `what`, is past `limit`."""
    if size > limit:
        amount = f"{int(size):,}" if size < 1e18 else "over 10^18"
        raise ValueError(f"The limit on {what} is {limit:,}, but this needs {amount}. {remedy}")
