"""Map output: how it lies on a node, is served, and is fetched."""
