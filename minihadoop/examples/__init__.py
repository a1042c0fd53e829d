"""Jobs to run as they are, and to learn from. Each module's `job` makes one."""
