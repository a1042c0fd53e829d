"""Hadoop Streaming: jobs whose steps are commands, on the same engine as Python jobs.

`options`, `properties`, `plan` and what they import describe a job, and load no Arrow. The rest
runs in its tasks.
"""
