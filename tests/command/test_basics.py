"""What needs no stack: the demo, completions and exit codes."""

import re
import subprocess

import pytest

from command import Command
from project import CODED

COMMANDS = [
    "demo",
    "dev",
    "send",
    "drill",
    "init",
    "deploy",
    "connect",
    "config",
    "take-over",
    "provider",
    "doctor",
    "list",
    "show",
    "retry",
    "release",
    "dismiss",
    "undismiss",
    "skip",
    "sync",
    "redeliver",
    "erase",
]
COMMANDS += ["dead-letters", "import", "reconcile", "statement", "report", "export", "console", "completions"]


def test_the_demo_covers_every_provider_in_code_and_leaves_nothing(paylatch: Command) -> None:
    shown = paylatch("demo").stdout

    assert [provider for provider in CODED if provider not in shown.lower().replace(" ", "")] == []
    assert list(paylatch.folder.iterdir()) == []


def test_the_help_lists_every_command_and_each_has_its_own(paylatch: Command) -> None:
    assert re.findall(r"^  ([a-z][a-z-]+)  ", paylatch("--help").stdout, re.M) == [*COMMANDS, "help"]
    for name in COMMANDS:
        assert f"Usage: paylatch {name}" in paylatch(name, "--help").stdout


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "powershell"])
def test_completions_know_commands_and_options(paylatch: Command, shell: str) -> None:
    script = paylatch("completions", shell).stdout

    assert all(word in script for word in ("dead-letters", "forward"))
    if shell == "bash":
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)


@pytest.mark.parametrize(
    "line",
    [
        "",
        "refund",
        "release",
        "release pi_1 --held",
        "list --status lost",
        "list --since yesterday",
        "list --limit 0",
        "list --cursor made-up",
        "show pi_1 --provider nobody",
        "send nobody paid",
        "send stripe charge.succeeded --amount 1,50",
        "dead-letters --requeue --discard",
    ],
)
def test_bad_arguments_exit_2(paylatch: Command, line: str) -> None:
    done = paylatch(*line.split(), code=2)
    assert done.stdout == ""
    assert "--help" in done.stderr


@pytest.mark.parametrize("line", ["list", "show 1", "doctor", "export", "console", "send yoobank pay_in.paid"])
def test_with_nothing_running_it_says_what_to_start(paylatch: Command, line: str) -> None:
    assert "`paylatch dev` is not running" in paylatch(*line.split(), code=1).stderr
