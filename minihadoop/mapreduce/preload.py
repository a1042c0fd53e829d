"""What a NodeManager's warm helper imports, so that the containers it forks need not."""

# NumPy and gRPC would load these only when first used, which is in every container.
import grpc._channel
import grpc.experimental  # noqa: F401
import numpy.ma  # noqa: F401

import minihadoop.mapreduce.appmaster.master
import minihadoop.mapreduce.formats.lines
import minihadoop.mapreduce.formats.text  # noqa: F401
from minihadoop.mapreduce.lazy_pandas import defer_pandas

defer_pandas()
