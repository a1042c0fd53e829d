import random

from minihadoop.apps.command import whole_lines
from minihadoop.yarn.client import LogChunk, LogFile


def test_interleaved_output_is_cut_only_at_line_ends():
    dice = random.Random(0)
    texts = {name: bytes(dice.choices(b"ab\r\n", k=500)) + b"end" for name in "xyz"}
    cuts = {name: [0, *sorted(dice.sample(range(1, 500), 40)), 503] for name in texts}
    chunks = (
        LogChunk(LogFile(name, "node", "stdout", 0, 0), at[n], texts[name][at[n] : at[n + 1]])
        for n in range(41)
        for name, at in cuts.items()
    )
    lines = list(whole_lines(chunks))
    assert all(chunk.data.endswith(b"\n") for chunk in lines)
    for name, text in texts.items():
        assert b"".join(c.data for c in lines if c.file.container_id == name) == text + b"\n"
