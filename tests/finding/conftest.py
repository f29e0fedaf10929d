import pytest


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "my scans"
    folder.mkdir()
    (folder / "notes.txt").write_text("stray")
    (folder / ".DS_Store").write_text("hidden")
    return folder
