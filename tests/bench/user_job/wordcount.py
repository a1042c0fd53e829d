"""Word count as a user writes it. As a script, it does everything from nothing."""

import sys

from minihadoop import Job, MiniCluster


def tokenize(offset, line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


job = Job(mapper=tokenize, combiner=total, reducer=total, reducers=2)

if __name__ == "__main__":
    with MiniCluster(nodes=3) as cluster:
        cluster.fs.put(sys.argv[1], "/in")
        job.run("/in", "/out")
        for part in range(2):
            sys.stdout.buffer.write(cluster.fs.read_bytes(f"/out/part-r-{part:05d}"))
