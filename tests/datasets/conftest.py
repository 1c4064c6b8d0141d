import pytest

from datasets import Reading, load_table


@pytest.fixture
def load(tmp_path):
    """Load a file that holds this text, or these bytes."""

    def load(content, **overrides):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_table(path, Reading(**overrides))

    return load


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few hundred rows take the path of a very large file."""
    monkeypatch.setattr("datasets.source.BLOCK_BYTES", 512)
    monkeypatch.setattr("datasets.footer._TAIL_BYTES", 128)
