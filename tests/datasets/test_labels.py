import numpy as np
import pandas as pd
import pytest

from datasets import labels


@pytest.mark.parametrize("hashing", [hash, len])
def test_labels_are_numbered_as_first_met_even_if_their_hashes_collide(monkeypatch, hashing):
    monkeypatch.setattr(labels, "SLICE", 2)
    monkeypatch.setattr(labels, "hash", hashing, raising=False)
    codes, levels = labels.factorize(np.array(["b", "b", "", "a", "b", "cc", "a"], dtype=object))
    assert (codes.tolist(), levels.tolist()) == ([0, 0, 1, 2, 0, 3, 2], ["b", "", "a", "cc"])


@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_a_column_built_by_slices_is_the_one_pandas_would_build(monkeypatch, count):
    monkeypatch.setattr(labels, "SLICE", 2)
    levels, codes = np.array(list("edcba")[:count], dtype=object), np.arange(-1, count)
    expected = pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"))
    pd.testing.assert_extension_array_equal(labels.categorical(codes, levels), expected)
