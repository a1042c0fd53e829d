"""YARN: shares the cluster among applications, and runs their containers."""
