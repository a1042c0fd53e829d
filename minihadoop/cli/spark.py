"""`minihadoop spark-submit`, and Spark's shells."""

import sys

import click


class _Verbatim(click.Command):
    """Leaves every word, `--help` and `--` included, for Spark."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["words"] = args
        return []


def _tool(name: str, summary: str) -> click.Command:
    def run(words: list[str]) -> None:
        from minihadoop.apps.spark import tools

        sys.exit(tools.run(name, words))

    return _Verbatim(name, callback=run, help=summary)


spark_submit = _tool("spark-submit", "Run a Spark program on the cluster.")
pyspark = _tool("pyspark", "Spark's Python shell, on the cluster.")
spark_sql = _tool("spark-sql", "Spark's SQL shell, on the cluster.")
spark_shell = _tool("spark-shell", "Spark's Scala shell, on the cluster.")
