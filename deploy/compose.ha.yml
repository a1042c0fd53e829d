# Standby masters for docker-compose.yml. See docs/failover.md.
#
#   export COMPOSE_FILE=docker-compose.yml:deploy/compose.ha.yml
#   docker compose up --wait

x-image: &image
  image: ${MINIHADOOP_IMAGE:-minihadoop:local}-ha

x-daemon: &daemon
  <<: *image
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    MINIHADOOP_AUTH: ${MINIHADOOP_AUTH:-own-user}
  logging:
    driver: local

x-health: &health
  interval: 3s
  timeout: 15s
  retries: 5
  start_period: 2m

services:
  namenode:
    <<: *image
    build:
      args:
        HA: "yes"
    volumes: [etcd-key:/etc/minihadoop/etcd]

  secondarynamenode:
    <<: *daemon
    command: minihadoop daemon secondarynamenode
    volumes:
      - secret:/etc/minihadoop/secret
      - etcd-key:/etc/minihadoop/etcd
      - secondarynamenode:/var/lib/minihadoop
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe namenode

  resourcemanager:
    <<: *image
    volumes: [etcd-key:/etc/minihadoop/etcd]

  resourcemanager2:
    <<: *daemon
    command: minihadoop daemon resourcemanager --node rm2
    volumes:
      - secret:/etc/minihadoop/secret
      - etcd-key:/etc/minihadoop/etcd
      - resourcemanager2:/var/lib/minihadoop
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe resourcemanager

  # The masters are healthy only while they reach etcd, so it needs no check of its own.
  etcd1:
    <<: *daemon
    command: minihadoop daemon etcd --node etcd1
    volumes: [secret:/etc/minihadoop/secret, etcd-key:/etc/minihadoop/etcd, etcd1:/var/lib/minihadoop]

  etcd2:
    <<: *daemon
    command: minihadoop daemon etcd --node etcd2
    volumes: [secret:/etc/minihadoop/secret, etcd-key:/etc/minihadoop/etcd, etcd2:/var/lib/minihadoop]

  etcd3:
    <<: *daemon
    command: minihadoop daemon etcd --node etcd3
    volumes: [secret:/etc/minihadoop/secret, etcd-key:/etc/minihadoop/etcd, etcd3:/var/lib/minihadoop]

  historyserver: *image
  worker: *image
  console: *image
  tunnel: *image
  client: *image

volumes:
  etcd-key:
  etcd1:
  etcd2:
  etcd3:
  secondarynamenode:
  resourcemanager2:
