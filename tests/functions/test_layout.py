"""Only a release build is linked with the receiver's linker script, so the script and its patterns are tried here."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from project import ROOT

patterns = runpy.run_path(str(ROOT / "benchmark" / "patterns.py"))
VERIFY = "_RNvNtCs7Kq2x9_4shop7webhook6verify"
WEBHOOK_ERROR = "_RNvNtCs7Kq2x9_4shop7webhook5error"
LOOKUP_ERROR = "_RNvNtCs7Kq2x9_4shop6lookup5error"
LOOKUP_VERIFY = "_RNvNtCs7Kq2x9_4shop6lookup6verify"


def chosen(count: int, sizes: dict[str, int], called: set[str]) -> tuple[list[str], set[str]]:
    code = {patterns["Code"]((name,), size) for name, size in sizes.items()}
    found, left = patterns["choose"](count, code, called)
    return [patterns["as_glob"](pattern) for pattern in found], {function.names[0] for function in left}


def test_the_word_that_moves_the_most_code_comes_first() -> None:
    sizes = {VERIFY: 1000, WEBHOOK_ERROR: 10, LOOKUP_ERROR: 20, LOOKUP_VERIFY: 30}

    assert chosen(1, sizes, {VERIFY}) == (["*6lookup*"], {VERIFY, WEBHOOK_ERROR})
    assert chosen(2, sizes, {VERIFY}) == (["*6lookup*", "*5error*"], {VERIFY})


def test_two_words_are_used_if_a_called_function_has_each() -> None:
    sizes = {VERIFY: 10, LOOKUP_ERROR: 10, LOOKUP_VERIFY: 10}

    assert chosen(1, sizes, {VERIFY, LOOKUP_ERROR}) == (["*6lookup*6verify*"], {VERIFY, LOOKUP_ERROR})


@pytest.mark.skipif(sys.platform != "linux", reason="the script is for Linux")
def test_the_script_moves_a_lookup_and_the_program_still_runs(tmp_path: Path) -> None:
    lookup = "_RNvNtNtCs7Kq2x9_18paylatch_providers6stripe6lookup7look_up"
    source, program = tmp_path / "main.c", tmp_path / "main"
    source.write_text(f"int {lookup}(void) {{ return 7; }}\nint main(void) {{ return {lookup}(); }}\n")

    script = ROOT / "functions" / "receiver.ld"
    subprocess.run(["cc", "-ffunction-sections", f"-T{script}", source, "-o", program], check=True)

    symbols = subprocess.run(["objdump", "--syms", program], capture_output=True, text=True, check=True).stdout
    sections = {name: section for section, name in re.findall(r" F (\S+)\s+\w+\s+(\S+)$", symbols, re.MULTILINE)}
    assert (sections["main"], sections[lookup]) == (".text", ".text.rare")
    assert subprocess.run([program], check=False).returncode == 7
