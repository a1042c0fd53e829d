"""What a NodeManager's warm helper imports, so that the containers it forks need not."""

import minihadoop.mapreduce.appmaster.master
import minihadoop.mapreduce.formats.lines
import minihadoop.mapreduce.formats.text
import minihadoop.mapreduce.streaming.key_fields
import minihadoop.mapreduce.streaming.piping
import minihadoop.mapreduce.streaming.splitting  # noqa: F401
from minihadoop.mapreduce.lazy_pandas import defer_pandas

defer_pandas()
