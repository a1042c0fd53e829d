"""The ResourceManager: a core without I/O, and the daemon around it."""
