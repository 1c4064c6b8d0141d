"""Passes over a table's rows: in pieces that fit the cache, and on several cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, partial, reduce
from itertools import batched, product
from threading import Lock, Thread
from typing import Any, cast

import numpy as np
lazy from threadpoolctl import ThreadpoolController

from .arrays import BLOCK, Array, gram
from .cancellation import checkpoint

CELLS = 32_768  # Points times data rows in one piece of work: few enough to stay in the cache.
WORTH_SHARING = 4  # Pieces.
NARROW = 64  # Parameters. With more, BLAS makes good use of the cores by itself.
STRIPES = 12  # Rows are summed in this many stripes on any machine, so that its cores change no digit.
MOST_THREADS = 4  # Between numpy's calls, each needs Python's lock.

_cores = Lock()  # One computation at a time spreads over them,
urgent = ContextVar("urgent", default=False)  # and any that the user waits for: the holder may be paused.


def threads() -> int:
    """As many as the user allows numpy, unless they are taken."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    count = int(allowed) if allowed.isdecimal() else os.cpu_count() or 1
    return 1 if _cores.locked() and not urgent.get() else max(1, min(count, MOST_THREADS))


def together[Part, Outcome](work: Callable[[Part], Outcome], parts: Sequence[Part]) -> list[Outcome]:
    """`work` on each part. The threads end with the call, so that a process may fork between fits."""
    count = min(threads(), len(parts))
    if count < 2 or not ((holder := _cores.acquire(blocking=False)) or urgent.get()):
        return [work(part) for part in parts]
    waiting, outcomes, errors = iter(range(len(parts))), dict[int, Outcome](), list[BaseException]()

    def drain() -> None:
        try:
            with urgent.set(False):  # The parts do not spread in their turn.
                for index in waiting:
                    outcomes[index] = work(parts[index])
        except BaseException as error:
            errors.append(error)
            list(waiting)  # The other threads then take nothing more.

    # A pool would refuse work once the main thread has ended. Contexts carry cancellation and `np.errstate`.
    helpers = [Thread(target=copy_context().run, args=[drain]) for _ in range(count - 1)]
    try:
        # BLAS's own threads gain nothing on narrow blocks, and then spin for 0.1 s on the cores we need.
        with _libraries().limit(limits=1, user_api="blas") if holder else nullcontext():
            for helper in helpers:
                helper.start()
            drain()
            for helper in helpers:
                helper.join()
    finally:
        if holder:
            _cores.release()
    if errors:
        del errors[1:]  # Their tracebacks would make a cycle, and keep a large table alive.
        raise errors.pop()
    return [outcomes[index] for index in range(len(parts))]


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def pieces(batch: int, rows: int, block: int = BLOCK) -> Iterator[tuple[slice, slice]]:
    """Cut a points-by-data-rows computation into cache-sized pieces."""
    for piece in product(*_cuts(batch, rows, block)):
        checkpoint()
        yield piece


def summed[Batched](
    terms: Callable[[Array, slice], Batched], points: Array, rows: int, block: int = BLOCK
) -> Batched:
    """Add up what `terms` gives for some of the points on some of the rows: an array, or a tuple of them."""

    def checked(batch: slice, some: slice) -> Batched:
        checkpoint()
        return terms(points[batch], some)

    def stripe_sum(task: tuple[slice, list[slice]]) -> Batched:
        return reduce(add, (checked(task[0], some) for some in task[1]))

    if rows <= block and len(points) * rows <= CELLS:
        return checked(slice(None), slice(None))
    (batches, blocks), add = _cuts(max(len(points), 1), rows, block), partial(_fieldwise, np.add)
    stripes = [blocks[first::STRIPES] for first in range(min(STRIPES, len(blocks)))]
    tasks = list(product(batches, stripes))
    shared = len(batches) * len(blocks) >= WORTH_SHARING and points.shape[1] <= NARROW
    sums = together(stripe_sum, tasks) if shared else map(stripe_sum, tasks)
    totals = [reduce(add, each) for each in batched(sums, len(stripes), strict=True)]
    return totals[0] if len(totals) == 1 else _fieldwise(lambda *parts: np.concatenate(parts), *totals)


def cross_product(matrix: Array) -> Array:
    """X'X, as the sum for a batch of one point, of which only the width counts."""
    point, block = np.empty((1, matrix.shape[1])), min(BLOCK, max(2_000, len(matrix) // WORTH_SHARING))
    return np.asarray(summed(lambda _, rows: gram(matrix[rows].T[None]), point, len(matrix), block)[0])


def triangular_root(matrix: Array) -> Array:
    """R with R'R = X'X, by QR, which keeps the digits that X'X loses. It has no more rows than X."""
    root = matrix[:0]
    for _, rows in pieces(1, len(matrix)):
        root = np.asarray(np.linalg.qr(np.vstack([root, matrix[rows]]), "r"))
    return root


def _cuts(batch: int, rows: int, block: int) -> tuple[list[slice], list[slice]]:
    height = min(rows, block)
    width = max(1, CELLS // height)
    batches = [slice(first, first + width) for first in range(0, batch, width)]
    return batches, [slice(top, top + height) for top in range(0, rows, height)]


def _fieldwise[Batched](combine: Callable[..., Any], *records: Batched) -> Batched:
    if not isinstance(first := records[0], tuple):
        return cast("Batched", None if first is None else combine(*records))
    fields = (_fieldwise(combine, *field) for field in zip(*records, strict=True))
    return cast("Batched", getattr(first, "_make", tuple)(fields))
