"""Time minihadoop beside its peers, and print Markdown tables.

make bench                     every row
make bench ROWS="sort tiny"    some rows
make bench ROWS="sort --alone" without the peers
"""

import argparse

from tests.bench import rows, wide
from tests.bench.growth import GROWTH
from tests.bench.timing import Missing

ROWS = rows.ROWS | wide.ROWS


def against(name, ours, measure):
    try:
        theirs = measure()
    except Missing as missing:
        return f"{name} not run ({missing})"
    return f"{name} {theirs:.3g} ({theirs / ours:.2f}x)"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help=f"any of: {', '.join([*ROWS, *GROWTH])}")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    chosen = arguments.rows or [*ROWS, *GROWTH]
    if unknown := set(chosen) - {*ROWS, *GROWTH}:
        parser.error(f"there is no row {unknown.pop()!r}")

    if rows := [ROWS[name] for name in chosen if name in ROWS]:
        print("| Work | minihadoop | Peers (and how many times ours) |\n|---|---|---|", flush=True)
    for row in rows:
        try:
            ours, peers = row()
        except Missing as missing:
            print(f"| {row.__doc__} | not run ({missing}) | |", flush=True)
            continue
        theirs = [against(name, ours, peer) for name, peer in peers.items() if not arguments.alone]
        print(f"| {row.__doc__} | {ours:.3g} | {', '.join(theirs)} |", flush=True)

    if lines := [GROWTH[name] for name in chosen if name in GROWTH]:
        print("\n| Growth | Measured |\n|---|---|", flush=True)
    for line in lines:
        print(f"| {line.__doc__} | {line()} |", flush=True)


main()
