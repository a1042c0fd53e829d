"""The bytes of a piece of input."""

from collections.abc import Iterator

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.counters import Standard
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import codecs
from minihadoop.proto.mapreduce_pb2 import Piece

CHUNK_SIZE = 1 << 20
_FIRST_OVERRUN = 4096

Chunk = bytes | memoryview


def read_from(piece: Piece, context: Context) -> Iterator[Chunk]:
    """Chunks from the piece's start to the end of its file, decompressed.

    Past the piece they are read only on demand, a little at first, since the reader wants no more
    than the rest of its last record and that may lie on another node.
    """
    if codec := codecs.codec_of(piece.path):
        yield from _decompressed(piece, codec, context)
        return
    position, length = piece.start, piece.length
    overrun = _FIRST_OVERRUN
    while length := min(length, piece.file_size - position):
        yield from read_range(piece, position, length, context)
        position, length, overrun = position + length, overrun, 4 * overrun


def read_range(piece: Piece, start: int, length: int, context: Context) -> Iterator[Chunk]:
    """Stored bytes from anywhere in the piece's file."""
    if length > 0:
        located = context.located
        file = located if located and located.path == piece.path else piece.path
        for chunk in context.fs.read_range(file, start, length, chunk_size=CHUNK_SIZE):
            context.add(Standard.HDFS_BYTES_READ, len(chunk))
            yield chunk


def end_of(piece: Piece) -> int | None:
    """The last offset at which a record of the piece can begin; None in a compressed file."""
    return None if codecs.codec_of(piece.path) else piece.start + piece.length


def _decompressed(piece: Piece, codec: str, context: Context) -> Iterator[Chunk]:
    with context.fs.open(piece.path, "rb") as file:
        stream, position = codecs.decompressing(file, codec), 0
        try:
            while chunk := stream.read(CHUNK_SIZE):
                context.add(Standard.HDFS_BYTES_READ, file.tell() - position)
                position = file.tell()
                yield chunk
        except OSError as error:
            if type(error) is not OSError or error.errno:  # from HDFS, not from the codec
                raise
            raise InvalidJob(
                f"{piece.path} is named as a {codec} file, but it is cut short or not {codec}: "
                f"{error}. Put it again, or rename it."
            ) from None
