"""A file that a command reads may be a pipe, and has the same limit on size."""

import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from command import Command
from project import description

MIB = 1024 * 1024


def pipe(folder: Path, piece: bytes, times: int = 1) -> None:
    """Makes the named pipe `piped`."""
    os.mkfifo(folder / "piped")

    def write() -> None:
        with suppress(BrokenPipeError), (folder / "piped").open("wb") as file:
            file.writelines(piece for _ in range(times))

    threading.Thread(target=write, daemon=True).start()


def test_a_piped_file_is_read_like_any_other(tmp_path: Path) -> None:
    pipe(tmp_path, b"provider,payment_id\nstripe,pi_1\nstripe,pi_2\n")

    assert Command(tmp_path).json("import", "--dry-run", "piped")["payments"] == 2


@pytest.mark.parametrize(
    ("arguments", "mebibytes", "cause"),
    [
        (["import", "--dry-run", "piped"], 200, "limit of 200 MB"),
        (["config", "check", "--config=piped"], 2, "over 1 MiB"),
        (["provider", "check", "piped"], 2, "over 1 MiB"),
        (["provider", "check", "square.toml", "--webhook=piped"], 2, "over 1 MiB"),
    ],
)
def test_a_pipe_over_the_limit_is_refused(tmp_path: Path, arguments: list[str], mebibytes: int, cause: str) -> None:
    (tmp_path / "square.toml").write_text(description("square"))
    pipe(tmp_path, b"#\n" * (MIB // 2), mebibytes)

    assert cause in Command(tmp_path)(*arguments, code=1).stderr
