"""`hdfs dfs` and the administrator's commands, with Hadoop's flags, output and exit codes."""
