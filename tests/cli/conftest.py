"""Runs the built command as a user would, in a scratch folder."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RANDJIT_CACHE_DIR", str(tmp_path.parent / "kernels"))
