"""MapReduce: the job API, the record engine, and the application that runs it on YARN."""
