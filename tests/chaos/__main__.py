"""The fault campaign: `make chaos`. docs/reliability.md describes it."""

import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from tests.chaos.campaign import NEEDS, can_play, describe, play


@click.command(context_settings={"show_default": True})
@click.option("--seed", "first_seed", default=1, help="The seed of the first round.")
@click.option("--rounds", default=20, type=click.IntRange(1))
@click.option("--faults", default=25, type=click.IntRange(1), help="Faults in each round.")
@click.option("--cluster", default="both", type=click.Choice(["plain", "ha", "both"]))
@click.option("--at-once", default=1, type=click.IntRange(1), help="Rounds run side by side.")
@click.option("--keep", is_flag=True, help="Keep the logs of clean rounds too.")
def main(first_seed, rounds, faults, cluster, at_once, keep):
    """Run seeded rounds of faults. With `both`, even seeds get a cluster with failover."""
    if not can_play(ha=cluster != "plain"):
        raise click.ClickException(f"The campaign {NEEDS}.")
    folder = Path(tempfile.mkdtemp(prefix="minihadoop-chaos-"))

    def play_one(seed):
        home, ha = folder / str(seed), cluster == "ha" or (cluster == "both" and seed % 2 == 0)
        verdict = play(home, seed, ha, faults)
        click.echo(describe(home, seed, ha, verdict))
        if not (verdict["objections"] or keep):
            shutil.rmtree(home)
        return verdict

    with ThreadPoolExecutor(at_once) as pool:
        verdicts = list(pool.map(play_one, range(first_seed, first_seed + rounds)))
    for part in ("faults", "counts"):
        totals = sum((Counter(verdict[part]) for verdict in verdicts), Counter())
        click.echo(", ".join(f"{count} {name}" for name, count in totals.most_common()))
    failed = sum(bool(verdict["objections"]) for verdict in verdicts)
    click.echo(f"{rounds - failed} passed, {failed} failed")
    if not any(folder.iterdir()):
        folder.rmdir()
    raise SystemExit(bool(failed))


main()
