"""The submitter's side of a job. Nothing here loads Arrow."""
