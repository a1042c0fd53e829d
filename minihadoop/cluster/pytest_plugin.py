"""Fixtures for the tests of other projects."""
