
# What the failover variant, deploy/compose.ha.yml, adds to cluster.yaml.
ha:
  second_namenode: secondarynamenode:18020
  second_resourcemanager: resourcemanager2:18032
  etcd: [etcd1:2379, etcd2:2379, etcd3:2379]
  etcd_peers: [etcd1:2380, etcd2:2380, etcd3:2380]
  # In a volume that only the masters and etcd mount.
  etcd_key_file: /etc/minihadoop/etcd/etcd.key
