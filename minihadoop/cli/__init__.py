"""The commands. Each only parses and prints."""
