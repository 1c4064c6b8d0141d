"""The tables are R's Puromycin (Treloar, 1974) and subject 1 of Indometh (Kwan and others, 1976)."""

from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def puromycin():
    return pd.read_csv(Path(__file__).with_name("puromycin.csv"))


@pytest.fixture
def indometh():
    return pd.read_csv(Path(__file__).with_name("indometh1.csv"))
