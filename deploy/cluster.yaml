# The settings of the compose cluster. After a change, run `docker compose up --build --wait`.
data_dir: /var/lib/minihadoop
token_file: secret/token

namenode: namenode:18020
resourcemanager: resourcemanager:18032
historyserver: historyserver:10020
# Only the project's network and the ports that docker-compose.yml publishes lead here.
bind: 0.0.0.0

web:
  host: console
  # The other names that clients may call it by.
  allowed_hosts: [host.docker.internal]
