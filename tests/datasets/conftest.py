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
def small_chunks(monkeypatch):
    """Make a few hundred rows take the path of a very large file."""
    monkeypatch.setattr("datasets.reading.step5_rows.CHUNK_BYTES", 512)
    monkeypatch.setattr("datasets.reading.step2_lines._SCANNED", 2048)
    monkeypatch.setattr("datasets.reading.step2_lines._END", 512)
