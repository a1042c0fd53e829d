"""A task's exception, told in the user's terms."""

import traceback
from pathlib import Path

import minihadoop
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.text import printable
from minihadoop.mapreduce.errors import DamagedRun, InvalidJob
from minihadoop.proto.mapreduce_pb2 import Failure

_OUR_FOLDER = str(Path(minihadoop.__file__).parent) + "/"
_MAX_MESSAGE = 16_000


def failure_of(error: BaseException) -> Failure:
    summary = traceback.TracebackException.from_exception(error)
    users = [frame for frame in summary.stack if not frame.filename.startswith(_OUR_FOLDER)]
    if isinstance(error, MiniHadoopError) or (isinstance(error, OSError) and not users):
        text = "\n".join([str(error), *getattr(error, "__notes__", ())])
    else:
        # With no frame of the user's, the fault is ours, and our frames are the ones to show.
        summary.stack[:] = users or summary.stack
        text = "".join(summary.format()).rstrip()
    if len(text) > _MAX_MESSAGE:
        text = f"{text[: _MAX_MESSAGE // 2]}\n[...]\n{text[-_MAX_MESSAGE // 2 :]}"
    return Failure(
        message=printable(text),
        fatal=isinstance(error, InvalidJob),
        lost_output=error.origin if isinstance(error, DamagedRun) else "",
    )
