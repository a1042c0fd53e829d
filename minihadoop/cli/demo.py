"""`minihadoop demo`: word count on a throwaway cluster."""

import heapq

import click

from minihadoop.cluster.mini import MiniCluster
from minihadoop.common.units import format_size

_BLOCK_SIZE = 64 << 10
_TOP_WORDS = 10


@click.command()
def demo() -> None:
    """Count the words of Python's language reference on a throwaway cluster."""
    from pydoc_data.topics import topics

    from minihadoop.examples import wordcount

    text = "\n".join(topics.values()).encode()
    click.echo("Starting a cluster of three nodes on two racks...")
    with MiniCluster(nodes=3, racks=2) as cluster:
        fs, path = cluster.fs, "/books/python-reference.txt"
        fs.write_bytes(path, text, replication=2, block_size=_BLOCK_SIZE)
        _heading(f"{path}: {format_size(len(text))}, in blocks of {format_size(_BLOCK_SIZE)}")
        for index, block in enumerate(fs.block_locations(path)):
            click.echo(f"  block {index:2}  {'  '.join(sorted(block.nodes))}")

        result = wordcount.job(reducers=2, fold_case=True).run("/books", "/counts")
        parts = [file.path for file in fs.listdir("/counts") if file.name.startswith("part-")]
        rows = [
            line.split("\t") for part in parts for line in fs.read_bytes(part).decode().splitlines()
        ]
        _heading(f"The most frequent of {len(rows):,} words")
        for word, count in heapq.nlargest(_TOP_WORDS, rows, key=lambda row: int(row[1])):
            click.echo(f"  {word:10}{int(count):7,}")
        _heading(f"The job took {result.elapsed_s:.2f} s: {result.locality()}.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)
