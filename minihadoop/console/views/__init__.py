"""What the pages draw and say, worked out from the daemons' reports. Nothing here does I/O."""
