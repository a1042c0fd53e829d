"""`hdfs haadmin`, whose commands `yarn rmadmin` shares."""

import sys

from minihadoop.common.config import load_config
from minihadoop.common.failover.admin import Masters
from minihadoop.hdfs.shell.command import BAD_USAGE, UsageError

USAGE = """\
Usage: hdfs haadmin
  -getAllServiceState        each NameNode's address and state
  -getServiceState <id>      active or standby; the ids are nn1 and nn2
  -checkHealth <id>          fails if it could not serve
  -failover <from> <to>      hand over, without an error for any client
  -transitionToActive <id>   the same, to this one
  -transitionToStandby <id>  the same, from this one"""

# Hadoop needs these to overrule its failover controller. Here every handover is fenced.
_NEEDLESS = {"--forcemanual", "--forceactive", "--forcefence"}


def run(words: list[str], role: str = "namenode") -> int:
    masters = Masters(load_config(), role)
    match [word.lower() for word in words if word.lower() not in _NEEDLESS]:
        case ["-getallservicestate"]:
            for member in map(masters.state, masters.addresses):
                failure = member.state == "unreachable" and f"Failed to connect: {member.problem}"
                print(f"{member.address:50} {failure or member.state:10}")
        case ["-getservicestate" | "-checkhealth" as command, name]:
            member = masters.state(name)
            if member.state == "unreachable" or (command == "-checkhealth" and member.problem):
                print(f"Operation failed: {member.problem}", file=sys.stderr)
                return BAD_USAGE
            if command == "-getservicestate":
                print(member.state)
        case ["-failover", source, target]:
            if masters.other(source) != target:
                raise UsageError(f"{source} can fail over only to {masters.other(source)}")
            masters.make_active(target)
            print(f"Failover from {source} to {target} successful")
        case ["-transitiontoactive", name]:
            masters.make_active(name)
        case ["-transitiontostandby", name]:
            if masters.state(name).state == "active":
                masters.make_active(masters.other(name))
        case _:
            raise UsageError("give one command, with the ids that it takes")
    return 0
