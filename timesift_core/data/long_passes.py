"""Shares a long pass over rows among a few threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

_MOST_THREADS = min(8, os.cpu_count() or 1)
_ROWS_PER_THREAD = 250_000


def in_parts[Result](work: Callable[[slice], Result], items: int, rows: int) -> list[Result]:
    """The results of `work` on consecutive slices of the items, which hold `rows` in all."""
    parts = min(_MOST_THREADS, items, rows // _ROWS_PER_THREAD)
    if parts < 2:
        return [work(slice(0, items))]
    edges = (items * part // parts for part in range(parts + 1))
    with ThreadPoolExecutor(parts) as pool:
        return list(pool.map(work, (slice(*pair) for pair in pairwise(edges))))
