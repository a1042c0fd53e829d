"""Deciding which request gets which node. `Scheduler` does it, in the order of a `Policy`."""
