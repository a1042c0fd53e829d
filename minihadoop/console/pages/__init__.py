"""The pages. Each is a blocking function that asks the daemons and names a template."""
