"""Measures Paylatch beside its peers against a stub of AWS, and prints Markdown. It never fails on a timing."""

import argparse
import sys
import tempfile
from pathlib import Path

import checkout
import cloud
import growth
import load
import pipeline
import receivers
import report
import stack
import subjects
import trust
from failure import Failure

_PARTS = ["receivers", "pipeline", "checkout", "steady", "sale", "slow", "growth"]


def _peers(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if unknown := set(names) - set(subjects.PEERS):
        raise argparse.ArgumentTypeError(f"no such peer: {', '.join(sorted(unknown))}")
    return [name for name in subjects.PEERS if name in names]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, at least 1")
    return int(text)


def _options() -> argparse.Namespace:
    release = subjects.RELEASE
    # benchmark/run looks for two of the flags itself, by their full names.
    parser = argparse.ArgumentParser(
        "benchmark/run",
        description=__doc__,
        epilog="A relative folder starts from the root of the repository.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--no-build", action="store_true", help="use the Rust binaries that are there")
    add("--binaries", type=Path, default=release, metavar="FOLDER", help="has the functions and the command")
    add("--peer-binaries", type=Path, default=release, metavar="FOLDER", help="has peer-empty and peer-plain")
    add("--peers", type=_peers, default=",".join(subjects.PEERS), metavar="LIST", help="joined by commas, or none")
    add("--only", choices=_PARTS, nargs="+", default=_PARTS, metavar="PART", help=f"of {', '.join(_PARTS)}")
    add("--sale", type=_count, default=2000, metavar="N", help="webhooks in the flash sale")
    add("--payments", type=_count, default=200, metavar="N", help="in the small table. The large has 100 times as many")
    add("--starts", type=_count, default=15, metavar="N", help="cold starts of each receiver")
    add("--requests", type=_count, default=200, metavar="N", help="warm requests to each receiver")
    add("--batches", type=_count, default=9, metavar="N", help="batches of each size for the consumer")
    return parser.parse_args()


def _compare_receivers(options: argparse.Namespace, trusted: trust.Trust) -> None:
    with cloud.running(trusted) as aws:
        compared = [subjects.paylatch(options.binaries, aws)]
        compared += [subjects.peer(name, options.peer_binaries, aws) for name in options.peers]
        figures = receivers.measure(compared, aws, options.starts, options.requests)
    print(report.receivers(figures, options.starts, options.requests), flush=True)


def _follow_payments(options: argparse.Namespace, trusted: trust.Trust) -> None:
    deployed = stack.read()
    with cloud.running(trusted) as aws, pipeline.running(options.binaries, aws, deployed.providers) as paylatch:
        print(report.batches(*paylatch.batch_ms(options.batches), options.batches), flush=True)
        webhook, sweep = paylatch.paid_webhook(), paylatch.idle_sweep()
    print(report.usage(webhook, sweep))
    print(report.bill(webhook, sweep, deployed))


def _put_under_load(options: argparse.Namespace) -> None:
    names = [subjects.PAYLATCH, *(name for name in options.peers if name == "node")]
    chosen = [scenario for part, scenario in load.scenarios(options.sale).items() if part in options.only]
    if chosen:
        print(report.load_settings(), flush=True)
    for scenario in chosen:
        print(report.load(scenario, load.compare(scenario, names, options.binaries)), flush=True)


def main() -> None:
    options = _options()
    _put_under_load(options)
    if "checkout" in options.only:
        print(report.purchases(checkout.count(options.binaries)), flush=True)
    if "growth" in options.only:
        print(report.growth(growth.measure(options.binaries, options.payments)), flush=True)
    with tempfile.TemporaryDirectory(prefix="paylatch-benchmark-") as folder:
        trusted = trust.create(Path(folder))
        if "receivers" in options.only:
            _compare_receivers(options, trusted)
        if "pipeline" in options.only:
            _follow_payments(options, trusted)
        has_peers = not set(options.only) <= {"pipeline", "checkout", "growth"}
        print(report.host(options.peers if has_peers else [], trusted.roots()), end="")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"benchmark: {failure}")
