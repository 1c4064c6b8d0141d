"""Ways in which a network's weights run off, and what holds them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ...findings import Check, Finding, Idea
from ...spec import Spec

if TYPE_CHECKING:
    from .problem import Network


def examine(problem: Network, point: Array) -> Finding | tuple[Check, ...]:
    return ()


def ideas(problem: Network, spec: Spec, finding: Finding) -> Iterator[Idea]:
    return iter(())
