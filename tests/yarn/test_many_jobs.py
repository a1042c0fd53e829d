import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from minihadoop import Job
from minihadoop.yarn.client import State

USERS = ("ann", "bob", "cy")


def tokenize(offset, line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


def test_twenty_jobs_of_three_users_all_give_right_results(yarn, fs, folder, monkeypatch):
    fs.chmod(folder, 0o777)
    dice = random.Random(0)
    words = [[[f"w{dice.randrange(50)}" for _ in range(300)] for _ in range(2)] for _ in range(20)]
    fs.write_many(
        {
            f"{folder}/in{job}/{part}": " ".join(text).encode()
            for job, texts in enumerate(words)
            for part, text in enumerate(texts)
        }
    )
    job = Job(mapper=tokenize, combiner=total, reducer=total, reducers=2, memory_mb=512)

    def submit(number):
        return job.submit(f"{folder}/in{number}", f"{folder}/out{number}")

    running = {}
    with ThreadPoolExecutor(7) as pool:
        for first, user in enumerate(USERS):
            monkeypatch.setenv("HADOOP_USER_NAME", user)
            numbers = range(first, 20, len(USERS))
            running |= zip(numbers, pool.map(submit, numbers), strict=True)

    for number, each in running.items():
        each.wait()
        parts = (fs.read_bytes(f"{folder}/out{number}/part-r-0000{n}").decode() for n in range(2))
        counts = [line.split("\t") for part in parts for line in part.splitlines()]
        expected = Counter(word for text in words[number] for word in text)
        assert sorted(counts) == sorted([word, str(count)] for word, count in expected.items())
        report = each.application.report()
        assert (report.user, report.state) == (USERS[number % 3], State.FINISHED)
        assert report.core_seconds > 0, "it ran inside its master, and so shared nothing"
