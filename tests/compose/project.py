"""The real docker-compose.yml, under a project name and on ports of the test's own."""

import os
import re
import shutil
import subprocess
import uuid

from minihadoop.cluster.ports import PortClaims
from tests.support import ROOT, require, run


def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version = run(*command, "version", "--short", check=False)
            if not version.returncode and not version.stdout.startswith("1."):
                return command
    return require(False, "needs Docker Compose 2 or newer")


class Project:
    def __init__(self, docker, base_image, work_folder):
        self.docker = docker
        self.name = f"minihadoop-test-{uuid.uuid4().hex[:8]}"
        self.work_folder = work_folder
        self._command = compose_command()
        self._built = []
        self._ports = PortClaims()
        self.web_port, self.yarn_port, self.tunnel_port = (self._ports.pick() for _ in range(3))
        self.hdfs_port = self._ports.pick()
        self.env = os.environ | {
            "COMPOSE_PROJECT_NAME": self.name,
            "COMPOSE_FILE": str(ROOT / "docker-compose.yml"),
            "PWD": str(work_folder),
            "PYTHON_IMAGE": base_image,
            "MINIHADOOP_IMAGE": self.name,
            "MINIHADOOP_WEB_PORT": str(self.web_port),
            "MINIHADOOP_YARN_PORT": str(self.yarn_port),
            "MINIHADOOP_HDFS_PORT": str(self.hdfs_port),
            "MINIHADOOP_TUNNEL_PORT": str(self.tunnel_port),
        }

    def compose(self, *arguments, check=True, stdin=subprocess.DEVNULL, **variables):
        options = {"env": self.env | variables, "cwd": self.work_folder, "timeout": 600}
        return run(*self._command, *arguments, check=check, stdin=stdin, **options).stdout

    def up(self, *arguments, **variables):
        output = self.compose("up", "--wait", "--wait-timeout", 240, *arguments, **variables)
        self._built += re.findall(r"---> ([0-9a-f]{12})", output)

    def client(self, script):
        """Run a shell script in the client service, and give its output."""
        return self.compose("run", "--rm", "-T", "client", "sh", "-ec", script)

    def containers(self, service=None):
        labels = [f"com.docker.compose.project={self.name}"]
        labels += [f"com.docker.compose.service={service}"] if service else []
        found = self.docker.containers.list(all=True, filters={"label": labels})
        return sorted(found, key=lambda container: container.name)

    def remove(self):
        self.compose("--profile", "client", "down", "--volumes", "--remove-orphans")
        # The classic builder leaves the first stage behind as an image with no name.
        nameless = [image.id[7:19] for image in self.docker.images.list(filters={"dangling": True})]
        tags = [tag for tag in (self.name, f"{self.name}-ha") if self.docker.images.list(tag)]
        for image in (*tags, *set(nameless).intersection(self._built)):
            self.docker.images.remove(image)
        self._ports.close()
