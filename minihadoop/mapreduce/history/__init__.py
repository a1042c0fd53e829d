"""The Job History Server and its client. Nothing here loads Arrow."""
