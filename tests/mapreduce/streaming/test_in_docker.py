"""Streaming commands in an image that holds neither minihadoop nor Python, on the real engine."""

import pytest

from tests.yarn.docker_image import engine, image  # noqa: F401

pytestmark = pytest.mark.external


@pytest.fixture
def variables(image):  # noqa: F811
    return f"YARN_CONTAINER_RUNTIME_TYPE=docker,YARN_CONTAINER_RUNTIME_DOCKER_IMAGE={image}"


@pytest.mark.parametrize("in_master", ["true", "false"])
def test_the_mapper_runs_in_the_image_and_the_reducer_on_the_node(bench, variables, in_master):
    lines = [f"line {number}" for number in range(50_000)]
    bench.put("".join(f"{line}\n" for line in lines))
    bench.script("side", "sent\n")
    bench.script(
        "where.sh",
        "#!/bin/sh\r\ncat\r\n"
        '[ -e /only-in-the-image ] && echo "~image $mapreduce_task_ismap $(cat side)"\r\n'
        "echo reporter:counter:Mine,Runs,1 >&2\r\n",
    )
    output = bench.stream(
        *("-D", f"mapreduce.map.env={variables}", f"-Dmapreduce.job.ubertask.enable={in_master}"),
        *("-files", "where.sh,side", "-mapper", "where.sh", "-reducer", "where.sh"),
    )
    assert output == [f"{line}\t" for line in sorted(lines) + 2 * ["~image true sent"]]
    assert "\t\tRuns=3\n" in bench.log


def test_a_missing_python_is_the_images_python3(bench, variables, tmp_path):
    bench.put("a")
    bench.script("m.py", "#!/usr/bin/python\n")
    bench.script("stand-in", '#!/bin/sh\necho "python3 $1"\n')
    (tmp_path / "stand-in").chmod(0o755)
    mount = f"YARN_CONTAINER_RUNTIME_DOCKER_MOUNTS={tmp_path}/stand-in:/bin/python3:ro"
    output = bench.stream("-D", f"mapreduce.map.env={variables},{mount}", "-mapper", "m.py")
    assert output == ["python3 ./m.py\t"]


def test_a_program_that_the_image_lacks_fails_the_job(bench, variables):
    bench.put("a")
    lenient = "-Dstream.non.zero.exit.is.failure=false"
    bench.stream("-D", f"mapreduce.map.env={variables}", lenient, "-mapper", "awk", code=1)
    assert "Cannot run 'awk' in the image" in bench.log
