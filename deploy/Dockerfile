ARG PYTHON_IMAGE=python:3.13-slim

FROM ${PYTHON_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/minihadoop
ENV PATH=/opt/minihadoop/bin:$PATH
WORKDIR /src

# The dependencies first, so that a change to the source does not install them again.
COPY pyproject.toml ./
RUN python -c "import tomllib; \
print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    > requirements.txt && pip install --requirement requirements.txt
# deploy/compose.ha.yml sets this, to add etcd, its client and the standbys' settings.
ARG HA=
COPY README.md ./
COPY minihadoop minihadoop
RUN pip install ".${HA:+[etcd]}" && MINIHADOOP_HOME=/opt/minihadoop minihadoop env
COPY deploy/cluster.yaml deploy/ha.yaml ./
RUN [ -z "$HA" ] || cat ha.yaml >> cluster.yaml


FROM ${PYTHON_IMAGE}
ARG HA=
RUN [ -z "$HA" ] || command -v etcd || { apt-get update \
    && apt-get install --yes --no-install-recommends etcd-server && rm -rf /var/lib/apt/lists; }
RUN useradd --create-home --uid 10000 hadoop \
    && install -d -o hadoop -g hadoop /var/lib/minihadoop /etc/minihadoop/secret /etc/minihadoop/etcd
COPY --from=build /opt/minihadoop /opt/minihadoop
COPY --from=build --chown=hadoop:hadoop /src/cluster.yaml /etc/minihadoop/
ENV PATH=/opt/minihadoop/hadoop/bin:/opt/minihadoop/bin:$PATH \
    HADOOP_HOME=/opt/minihadoop/hadoop \
    MINIHADOOP_CONF=/etc/minihadoop/cluster.yaml \
    MINIHADOOP_PROBE_DIR=/tmp
USER hadoop
WORKDIR /home/hadoop
ENTRYPOINT ["python", "-P", "-m", "minihadoop.cluster.container"]
CMD ["bash"]
