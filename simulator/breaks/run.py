#!/usr/bin/env python3
"""Breaks each rule of rules.toml in a copy of the sources, and says what notices.

It exits 1 if a break goes unnoticed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from subprocess import PIPE, STDOUT

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "target" / "breaks"
# Only crates that need no AWS SDK are selected, so a build takes seconds.
PACKAGES = ["-p", "paylatch-simulator", "-p", "paylatch-providers", "-p", "paylatch-verify"]
UNOPTIMISED = [f"--config=profile.dev.package.paylatch-{name}.opt-level=0" for name in ("core", "simulator")]
ENVIRONMENT = os.environ | {"CARGO_TARGET_DIR": str(COPY / "target"), "RUST_BACKTRACE": "0"}
SECONDS_MAX = 900
# These take most of the tests' time, so they run only if the others notice nothing.
SLOW_TESTS = ["every_order_of_events", "examples::", "every_status_in_the_table", "limits::", "hundreds_of"]


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=COPY, env=ENVIRONMENT, capture_output=True, text=True, timeout=SECONDS_MAX)


def audit(seeds: str) -> str | None:
    simulation = run("target/debug/paylatch-simulator", "run", "--seeds", seeds)
    check = re.search(r"^  seed \d+: (\w+)", simulation.stdout, re.MULTILINE)
    return f"the auditor ({check[1]})" if check else None


def first_failing_test(filters: list[str]) -> str | None:
    # The golden files would notice any change at all, which says nothing of the rule.
    selection = ["--test", "pipeline", "--test", "schemes", "--", "--skip=written_as_the_golden", *filters]
    # When it is told to stop, timeout also stops the tests that cargo has started.
    command = ["timeout", str(SECONDS_MAX), "cargo", "test", *PACKAGES, *UNOPTIMISED, *selection]
    output = []
    with subprocess.Popen(command, cwd=COPY, env=ENVIRONMENT, stdout=PIPE, stderr=STDOUT, text=True) as tests:
        for line in tests.stdout or []:
            if test := re.match(r"test (\S+) \.\.\. FAILED", line):
                tests.terminate()
                return f"the test {test[1]}"
            output.append(line)
    if tests.returncode:
        sys.exit(f"The tests did not run:\n{''.join(output)}")
    return None


def noticed_by() -> str | None:
    build = run("cargo", "build", "--quiet", *PACKAGES, *UNOPTIMISED)
    if build.returncode:
        sys.exit(f"It does not compile:\n{build.stderr}")
    if check := audit("0..50") or first_failing_test([f"--skip={name}" for name in SLOW_TESTS]):
        return check
    if check := audit("50..400") or first_failing_test(SLOW_TESTS):
        return check
    if run("target/debug/paylatch-simulator", "isolation").returncode:
        return "the test of isolation"
    return audit("400..2000")


def broken(source: str, rule: dict[str, str]) -> str:
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", rule["replace"])))
    text, count = re.subn(pattern, lambda _: rule["with"], source)
    if count != 1:
        sys.exit(f"{rule['rule']}: its text occurs {count} times in {rule['file']}")
    return text


def chosen_rules(parts: list[str], group: str | None) -> list[dict[str, str]]:
    rules = tomllib.loads(Path(__file__).with_name("rules.toml").read_text())["break"]
    rules = [rule for rule in rules if group is None or rule.get("group") == group]
    if not rules:
        sys.exit(f"No rule is in the group {group!r}.")
    for part in parts:
        if not any(part in rule["rule"] for rule in rules):
            sys.exit(f"No rule has {part!r} in its name.")
    return [rule for rule in rules if not parts or any(part in rule["rule"] for part in parts)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="TEXT", help="only the rules with one of these in their names")
    parser.add_argument("--group", help="only the rules of this group")
    parser.add_argument("--check", action="store_true", help="build nothing: only find each rule's text in the sources")
    options = parser.parse_args()
    rules = chosen_rules(options.parts, options.group)
    sources = [broken((ROOT / rule["file"]).read_text(), rule) for rule in rules]
    if options.check:
        return 0
    for folder in ("cli", "functions", "shared", "simulator"):
        shutil.rmtree(COPY / folder, ignore_errors=True)
        shutil.copytree(ROOT / folder, COPY / folder, copy_function=shutil.copy)
    for file in ("Cargo.toml", "Cargo.lock"):
        shutil.copy(ROOT / file, COPY)
    if cause := noticed_by():
        sys.exit(f"With nothing broken, {cause} fails.")
    missed = 0
    for rule, source in zip(rules, sources, strict=True):
        path = COPY / rule["file"]
        original = path.read_text()
        path.write_text(source)
        cause = noticed_by()
        path.write_text(original)
        missed += cause is None
        print(f"{rule['rule']}: {cause or 'NOTHING'}", flush=True)
    print(f"{len(rules) - missed} of {len(rules)} breaks were noticed.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
