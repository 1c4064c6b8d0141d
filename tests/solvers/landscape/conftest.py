from functools import cache

import pytest

from datasets import EXAMPLES
from solvers import Spec, fit_spec


@cache
def _fitted(name, method=None):
    example = EXAMPLES[name]
    table, settings = example.load(), example.spec | ({"method": method} if method else {})
    return fit_spec(None if table is None else table.frame, Spec.from_dict(settings), remedies=False)


@pytest.fixture
def fitted():
    """The result of a bundled example, by name."""
    return _fitted
