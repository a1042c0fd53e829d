"""The NodeManager: runs the containers of one node."""
