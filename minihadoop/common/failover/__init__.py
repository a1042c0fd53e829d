"""Two masters of a role, one of them active, with their election and journal in etcd."""
