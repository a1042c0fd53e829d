# docker compose up --wait       See docs/deploy.md.

x-image: &image
  image: ${MINIHADOOP_IMAGE:-minihadoop:local}
  pull_policy: never # the namenode service builds it
  init: true

x-daemon: &daemon
  <<: *image
  restart: unless-stopped
  stop_grace_period: 30s
  environment: &environment
    # `simple` lets in Hadoop clients that have no token.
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
    <<: *daemon
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args: [PYTHON_IMAGE]
    command: minihadoop daemon namenode
    volumes: [secret:/etc/minihadoop/secret, namenode:/var/lib/minihadoop]
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe namenode

  resourcemanager:
    <<: *daemon
    command: minihadoop daemon resourcemanager
    volumes: [secret:/etc/minihadoop/secret, resourcemanager:/var/lib/minihadoop]
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe resourcemanager

  historyserver:
    <<: *daemon
    command: minihadoop daemon historyserver
    volumes: [secret:/etc/minihadoop/secret]
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe historyserver

  # Each replica claims a node of its own, with a folder of its own in the volume.
  worker:
    <<: *daemon
    command: >
      minihadoop daemon datanode nodemanager
      --replicas ${MINIHADOOP_WORKERS:-3} --racks ${MINIHADOOP_RACKS:-2}
    deploy:
      replicas: ${MINIHADOOP_WORKERS:-3}
    volumes: [secret:/etc/minihadoop/secret, workers:/var/lib/minihadoop]
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe datanode nodemanager

  # The web pages, WebHDFS and YARN REST. `docker compose logs console` has the sign-in link.
  console:
    <<: *daemon
    command: minihadoop daemon console
    environment:
      <<: *environment
      MINIHADOOP_CONSOLE_URL: http://127.0.0.1:${MINIHADOOP_WEB_PORT:-9870}
    ports:
      - 127.0.0.1:${MINIHADOOP_WEB_PORT:-9870}:9870
      - 127.0.0.1:${MINIHADOOP_YARN_PORT:-8088}:8088
    volumes: [secret:/etc/minihadoop/secret]
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe console

  # For hdfs:// from the host, and for its own commands: eval "$(minihadoop env --compose)"
  tunnel:
    <<: *daemon
    command: minihadoop daemon tunnel
    environment:
      <<: *environment
      MINIHADOOP_HDFS_ADDRESS: 127.0.0.1:${MINIHADOOP_HDFS_PORT:-8020}
    ports:
      - 127.0.0.1:${MINIHADOOP_HDFS_PORT:-8020}:8020
      - 127.0.0.1:${MINIHADOOP_TUNNEL_PORT:-18000}:18000
    volumes: [secret:/etc/minihadoop/secret]
    healthcheck:
      <<: *health
      test: python -m minihadoop.cluster.probe tunnel

  # docker compose run --rm client hdfs dfs -put README.md /
  client:
    <<: *image
    profiles: [client]
    user: root # only until the entry point has become the owner of the current folder
    working_dir: /work
    environment:
      HADOOP_USER_NAME: hadoop
      USER: hadoop
    volumes:
      - secret:/etc/minihadoop/secret:ro
      - ${PWD:-.}:/work

volumes:
  secret:
  namenode:
  resourcemanager:
  workers:
