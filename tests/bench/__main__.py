"""Time minihadoop, and print Markdown tables.

make bench                     every row
make bench ROWS="sort tiny"    some rows, or groups of them
make bench ROWS="sort --alone" without the peers
"""

import argparse

from tests.bench import clusters, growth, interfaces, namespace, rows, wide
from tests.bench.timing import Missing

ROWS = rows.ROWS | wide.ROWS
_MODULES = {
    "growth": growth,
    "namespace": namespace,
    "interfaces": interfaces,
    "clusters": clusters,
}
FINDINGS = {each.__name__: each for module in _MODULES.values() for each in module.FINDINGS}
GROUPS = {
    "peers": list(rows.ROWS),
    "workloads": list(wide.ROWS),
    **{name: [each.__name__ for each in module.FINDINGS] for name, module in _MODULES.items()},
}


def against(name, ours, measure):
    try:
        theirs = measure()
    except Missing as missing:
        return f"{name} not run ({missing})"
    return f"{name} {theirs:.3g} ({theirs / ours:.2f}x)"


def beside_peers(row, alone):
    ours, peers = row()
    theirs = [] if alone else [against(name, ours, peer) for name, peer in peers.items()]
    return f"{ours:.3g} | {'; '.join(theirs)}"


def print_table(heads, lines, measure):
    if lines:
        print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|", flush=True)
    for line in lines:
        try:
            result = measure(line)
        except Missing as missing:
            result = f"not run ({missing})"
        print(f"| {line.__doc__.splitlines()[0]} | {result} |", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{group}: {' '.join(names)}" for group, names in GROUPS.items()),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", help="any of the groups or rows below")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    chosen = [name for word in arguments.rows or GROUPS for name in GROUPS.get(word, [word])]
    if unknown := set(chosen) - {*ROWS, *FINDINGS}:
        parser.error(f"there is no row {unknown.pop()!r}")
    print_table(
        ["Work", "minihadoop", "Peers (and how many times ours)"],
        [ROWS[name] for name in chosen if name in ROWS],
        lambda row: beside_peers(row, arguments.alone),
    )
    findings = [FINDINGS[name] for name in chosen if name in FINDINGS]
    print_table(["What", "Measured"], findings, lambda finding: finding())


main()
