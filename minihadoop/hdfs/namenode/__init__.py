"""The NameNode: `core` decides, and `server` and the services do its I/O."""
