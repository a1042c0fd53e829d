"""Kernels over batches of records: typing, ordering, hashing, sorting and merging."""
