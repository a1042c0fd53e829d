"""Write hadoop.json anew: `python record.py CLASSPATH`.

It needs Java 17, and a class path with Hadoop's client jars and SLF4J, such as pyspark's `jars/*`.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

NUMBERS = "0 -0 1 -1 9 10 -10 2.5 -2.5 2.25 -2.25 .5 0.05 -.05 007 99 100 100.001 1e-05 3x"
LONG_NUMBERS = (
    "123456789012345678901234567890 123456789012345678901234567891 0.30000000000000004 0.3"
)
WORDS = ["", "a", "ab", "abc", "b", "B", "a b", "a\0", "a\1", "é", "日本", "😀", "caf\udce9"]
TEXT_OPTIONS = [
    "",
    "-r",
    "-k1,1",
    "-k2",
    "-k 2,2",
    "-k1,2r",
    "-k2,2r -k1,1",
    "-r -k3,3 -k1,1",
    "-k1.2,1.3",
    "-k1.2,2.1",
    "-k2.2",
    "-k1,9",
    "-rn",
]
NUMBER_OPTIONS = ["-n", "-nr", "-k2,2n", "-k2n,2r -k1,1n", "-n -k2,2 -k1,1r", "-k1nr"]


def questions(rng):
    numbers = f"{NUMBERS} {LONG_NUMBERS}".split()
    for choices, options in (WORDS, TEXT_OPTIONS), (numbers, NUMBER_OPTIONS):
        for option in options:
            separator = rng.choice("\t|")
            keys = [separator.join(rng.choices(choices, k=rng.randint(1, 3))) for _ in range(24)]
            yield "compare", option, separator, keys
            yield "partition", option, separator, keys
    for kind in ("LongValueSum", "LongValueMax", "LongValueMin"):
        yield "aggregate", kind, "", [f"{rng.randint(-(10**15), 10**15):+}" for _ in range(9)]
    for values in (["0.1", "0.2"], ["1e7"], ["9999999"], ["1e-3"], ["0.00012"], ["1e308"] * 2):
        yield "aggregate", "DoubleValueSum", "", values
    for values in (["-12345678.9", " 1 "], ["NaN"], ["-Infinity"], ["1", "-1"], ["1.5e300"]):
        yield "aggregate", "DoubleValueSum", "", values
    for kind in ("StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram"):
        yield "aggregate", kind, "", rng.choices(WORDS[:-1], k=30)
    yield "aggregate", "ValueHistogram", "", ["a\t5", "b", "a\t2", "c\td\t11", "b"]


def main():
    here, asked = Path(__file__).parent, list(questions(random.Random(1)))
    lines = (
        " ".join(w.encode(errors="surrogateescape").hex() for w in [*q[:3], *q[3]]) for q in asked
    )
    command = ["java", "-cp", sys.argv[1], here / "Oracle.java"]
    answers = subprocess.check_output(command, input="\n".join(lines), text=True).split("\n")[:-1]
    rows = (json.dumps([*each, answer]) for each, answer in zip(asked, answers, strict=True))
    (here / "hadoop.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()
