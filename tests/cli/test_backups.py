import signal
from pathlib import Path

from tenure.authority import backups


def test_a_backup_that_is_told_to_stop_leaves_nothing(shell, monkeypatch):
    shell("init")
    Path("out").mkdir()
    monkeypatch.setattr(backups, "seal", lambda _: signal.raise_signal(signal.SIGTERM))
    shell("backup out/copy.db", 130)
    assert list(Path("out").iterdir()) == []
