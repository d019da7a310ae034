"""The guide's commands, taken from the page and run in its order against the example shop."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from example import Example, running
from local import TABLE, Dev
from polling import DEADLINE_SECONDS, eventually
from process import ISOLATED
from project import ROOT, binary

GUIDE = (ROOT / "docs/guide.md").read_text()


def steps() -> Iterator[tuple[str, list[str]]]:
    """Each command after the servers' own, with the lines that the guide shows under it."""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", GUIDE[GUIDE.index("## 2.") :], re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:] if language == "console" else block.splitlines():
            command, *shown = step.splitlines()
            yield command, shown


def run(example: Example, command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["/bin/sh", "-c", command.replace("127.0.0.1:8000", example.url.removeprefix("http://"))],
        env={**ISOLATED, "USER": "reader", "PATH": f"{binary('paylatch').parent}:/usr/bin:/bin"},
        cwd=example.dev.folder,
        capture_output=True,
        encoding="utf-8",
        timeout=DEADLINE_SECONDS,
        check=False,
    )


def is_idle(dev: Dev) -> bool:
    due = dev.client("dynamodb").scan(TableName=TABLE, IndexName="due")["Items"]
    # A hold's webhook stays in the index, as evidence.
    unread = [it for it in due if it["sk"]["S"].startswith("n#") and not it["due_lane"]["S"].startswith("evidence")]
    return not unread and not dev.run.json("list", "--waiting")["payments"]


def pattern(line: str) -> str:
    """An ellipsis stands for an id or a date. Spaces are left out, since a column is as wide as its id."""
    return ".*".join(re.escape(part) for part in "".join(line.split()).split("…"))


def test_the_guide_ends_with_a_month_that_ties_out_with_the_shop_and_the_bank(tmp_path: Path) -> None:
    printed: dict[str, str] = {}
    with running(tmp_path) as example:
        for command, shown in steps():
            done = run(example, command)
            assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
            for line in shown:
                assert re.search(pattern(line), done.stdout.replace(" ", "")), f"{command}\n{done.stdout}"
            printed[command] = done.stdout
            # A reader types more slowly than Paylatch works.
            eventually(lambda: is_idle(example.dev), f"the work of {command}")

        shipped = [example.order(reference)["shipped"] for reference in ("order-1", "order-3", "plan-1")]
        reconcile, payout, statement = (
            next(command for command in printed if words in command)
            for words in ("--shop", "--payout", "paylatch statement")
        )
        orders = tmp_path / "orders.csv"
        orders.write_text("".join(row for row in orders.read_text().splitlines(True) if "order-3" not in row))
        lacking = run(example, reconcile)

    assert shipped == [1, 1, 1]
    ((amount, reference),) = re.findall(r"receives (\S+) USD .* reference (\d+)", printed[payout])
    assert re.search(rf" {re.escape(amount)} +USD +paid +{reference} ", printed[statement])
    assert (lacking.returncode, "order-3" in lacking.stdout) == (1, True)
