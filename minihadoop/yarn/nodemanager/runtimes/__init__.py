"""The ways to run a container: forked warm, as a command, or in Docker."""
