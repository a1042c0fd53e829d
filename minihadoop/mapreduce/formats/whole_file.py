"""A file as one record."""

from codecs import BOM_UTF8

import numpy as np

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.formats.source import read_from
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, TEXT
from minihadoop.proto.mapreduce_pb2 import Piece


def read_whole_file(piece: Piece, context: Context, binary: bool) -> Batch:
    data = bytearray()
    for chunk in read_from(piece, context):
        data += chunk
    start = len(BOM_UTF8) if not binary and data.startswith(BOM_UTF8) else 0
    content = columns.from_layout(BYTES if binary else TEXT, np.array([start, len(data)]), data)
    return Batch(columns.from_python([piece.path]), content)
