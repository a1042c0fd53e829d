"""A cluster on this machine: its supervisor, MiniCluster and the pytest plugin."""
