import random
from collections import Counter
from types import SimpleNamespace

import pytest

from minihadoop.mapreduce.spec import Block, InputFile
from minihadoop.mapreduce.splits import plan_splits

MB = 1 << 20


def file(name, size, dice, block_size=128 * MB, cuts=None, replicas=2):
    blocks = [
        Block(offset, min(block_size, size - offset), tuple(dice.sample("abcd", replicas)), ("/r",))
        for offset in range(0, size, block_size)
    ]
    return InputFile(name, size, 0, blocks, cuts)


def plan(files, slots=6, split_size=None):
    spec = SimpleNamespace(files=files, slots=slots, split_size=split_size, pack_small_files=True)
    return plan_splits(spec)


@pytest.mark.parametrize("seed", range(20))
def test_splits_cover_every_byte_once_and_name_only_nodes_that_hold_them(seed):
    dice = random.Random(seed)
    files = {
        f"/{n}": file(f"/{n}", dice.choice([0, 1, 5000, 20 * MB, 300 * MB]), dice)
        for n in range(dice.choice([1, 5, 200]))
    }
    covered = dict.fromkeys(files, 0)
    for split in plan(list(files.values()), dice.randint(1, 40), dice.choice([None, 7 * MB])):
        for piece in split.pieces:
            assert piece.start == covered[piece.path]
            covered[piece.path] += piece.length
            if piece.length:
                block = files[piece.path].blocks[piece.start // (128 * MB)]
                assert piece.start + piece.length <= block.offset + block.length
                assert set() < set(split.nodes) <= set(block.nodes)
    assert covered == {path: each.size for path, each in files.items()}


def test_a_block_is_shared_only_to_fill_the_cluster():
    dice = random.Random(0)
    assert len(plan([file("/big", 1280 * MB, dice)])) == 10
    assert len(plan([file("/one-block", 120 * MB, dice)])) == 6
    assert len(plan([file("/zipped", 300 * MB, dice, cuts=[])])) == 1


def test_small_files_are_packed_evenly():
    dice = random.Random(0)
    splits = plan([file(f"/{n}", 4096, dice) for n in range(4000)], slots=8)
    assert len(splits) <= 12
    load = Counter()
    for split in splits:
        load[split.nodes[0]] += len(split.pieces)
    assert max(load.values()) < 1.1 * 1000
