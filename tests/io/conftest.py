import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly as given, and return the path."""

    def write_file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
