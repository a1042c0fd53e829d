"""Work that users bring, written twice with the same per-record functions: for us and for PySpark.

Ours reads /in and writes /out. Spark's function gives the lines that our output must hold.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import add, itemgetter

from minihadoop import Input, Job
from minihadoop.examples import pagerank

REDUCERS = 2
ROUNDS = 10


@dataclass(frozen=True)
class Workload:
    title: str
    source: str
    ours: Callable[[], object]
    spark: Callable[[object, str], object]


def running(job, inputs="/in"):
    return partial(job.run, inputs, "/out")


def as_lines(pairs):
    return pairs.map(lambda pair: f"{pair[0]}\t{pair[1]}")


def total(key, numbers):
    yield key, sum(numbers)


def summing(title, source, pairs_of, reducers=REDUCERS):
    def spark(context, folder):
        # With a task for each of 5,000 files, Spark would take minutes.
        lines = context.textFile(folder)
        lines = lines.coalesce(4) if lines.getNumPartitions() > 100 else lines
        return as_lines(lines.flatMap(partial(pairs_of, None)).reduceByKey(add, reducers))

    job = Job(pairs_of, total, combiner=total, reducers=reducers)
    return Workload(title, source, running(job), spark)


def grouping(title, source, pairs_of, summary):
    def reduce(key, values):
        yield key, summary(values)

    def spark(context, folder):
        pairs = context.textFile(folder).flatMap(partial(pairs_of, None))
        return as_lines(pairs.groupByKey(REDUCERS).mapValues(summary))

    return Workload(title, source, running(Job(pairs_of, reduce, reducers=REDUCERS)), spark)


def words(offset, line):
    for word in line.split():
        yield word, 1


def whole_line(offset, line):
    yield line, 1


def reading(offset, line):
    station, day, degrees = line.split(",")
    yield (station, int(day)), float(degrees)


def postings(offset, line):
    number, _, text = line.partition("\t")
    document = int(number)
    for word in set(text.split()):
        yield word, document


def in_order(documents):
    return ",".join(map(str, sorted(documents)))


def visitor(offset, line):
    user, _, page = line.split(",")
    yield page, int(user)


def distinct(users):
    return len(set(users))


def click(offset, line):
    user, time, page = line.split(",")
    yield (int(user), int(time)), page


def secondary_sort():
    def trail(key, pages):
        yield key[0], " ".join(pages)

    def trails(clicks):
        for user, own in groupby(clicks, lambda click: click[0][0]):
            yield user, " ".join(page for _, page in own)

    def spark(context, folder):
        clicks = context.textFile(folder).flatMap(partial(click, None))
        by_user = clicks.repartitionAndSortWithinPartitions(REDUCERS, itemgetter(0))
        return as_lines(by_user.mapPartitions(trails))

    job = Job(click, trail, group_key=lambda key: key[0], reducers=REDUCERS)
    return Workload(
        "Secondary sort: each user's pages in order of time", "clicks", running(job), spark
    )


def join():
    def tagged(side, offset, line):
        customer, rest = line.split(",", 1)
        yield (customer, side), rest

    def pair_up(key, rows):
        customer = next(rows)
        for order in rows:
            yield key[0], f"{customer},{order}"

    def spark(context, folder):
        customers, orders = (
            context.textFile(f"{folder}/{name}*").map(lambda line: tuple(line.split(",", 1)))
            for name in ("customers", "orders")
        )
        return as_lines(customers.join(orders, REDUCERS).mapValues(",".join))

    job = Job(reducer=pair_up, group_key=lambda key: key[0], reducers=REDUCERS)
    sides = [Input("/in/customers*", partial(tagged, 0)), Input("/in/orders*", partial(tagged, 1))]
    return Workload("Join of two tables", "shop", running(job, sides), spark)


def ranking():
    """The example that we ship, beside the form that Spark ships."""

    def shares(joined):
        targets, rank = joined
        return [(target, rank / len(targets)) for target in targets]

    def spark(context, folder):
        rows = context.textFile(folder).map(str.split)
        links = rows.map(lambda row: (row[0], sorted(set(row[1:])))).partitionBy(REDUCERS).cache()
        ranks, pages = links.mapValues(lambda _: 1.0), links.count()
        for _ in range(ROUNDS):
            received = links.join(ranks, REDUCERS).values().flatMap(shares)
            ranks = received.reduceByKey(add, REDUCERS).mapValues(lambda sum: 0.15 + 0.85 * sum)
        return as_lines(ranks.mapValues(lambda rank: rank / pages))

    ours = partial(pagerank.run, ["/in"], "/out", ROUNDS, tolerance=0, reducers=REDUCERS)
    return Workload("Ten iterations of PageRank", "links", ours, spark)


WORKLOADS = {
    "index": grouping("Inverted index", "documents", postings, in_order),
    "join": join(),
    "tuples": summing("Tuple keys with float values", "readings", reading),
    "secondary": secondary_sort(),
    "prefix": summing("Keys with a long common prefix", "urls", whole_line),
    "hot": grouping("One key with nine records in ten, and no combiner", "hot", visitor, distinct),
    "long": summing("Word count on lines of 4 MB", "long_lines", words),
    "gzip": summing("Word count on gzip files", "gzipped", words),
    "files": summing("Word count on 5,000 small files", "scraps", words),
    "reducers": summing("Word count with 50 reducers", "documents", words, reducers=50),
    "pagerank": ranking(),
}
