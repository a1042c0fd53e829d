"""Whose name a process acts in."""

import os
import pwd


def os_user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # containers often run under a bare number
        return str(os.geteuid())


def client_user() -> str:
    return os.environ.get("HADOOP_USER_NAME") or os_user()
