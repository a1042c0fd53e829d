"""Errors across the wire: what a servicer raises is what its caller catches."""

import builtins
import errno
import json
from typing import Any

import grpc

from minihadoop.common.errors import InternalError, InvalidRequest, MiniHadoopError, Unreachable

_ERROR_KEY = "error-bin"
_MAX_TEXT = 16_000
# Failures to connect that starting the cluster would not mend, by what gRPC says of them.
_KNOWN_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED": " Its certificate is another cluster's. Use the folders that one "
    "`minihadoop init` wrote.",
    "Hostname Verification": " Its certificate is another host's. Give each host its own folder "
    "from `minihadoop init`.",
    "response code 407": " The tunnel refused the token. Run `minihadoop env --compose` again.",
}

Trailers = tuple[tuple[str, bytes], ...]


def encode_error(error: MiniHadoopError | OSError) -> Trailers:
    fields = {"kind": type(error).__name__, "message": str(error)[:_MAX_TEXT]}
    if isinstance(error, OSError) and error.errno and error.errno in errno.errorcode:
        # By name, since the numbers differ between systems.
        fields |= {"errno": errno.errorcode[error.errno], "message": error.strerror or ""}
        if error.filename is not None:
            fields["filename"] = str(error.filename)[:_MAX_TEXT]
    return ((_ERROR_KEY, json.dumps(fields).encode()),)


def decode_error(failure: Any, peer: str, hint: str) -> Exception:
    """The error to raise for a failed call to `peer`. `hint` says what to do if it is down."""
    for key, value in failure.trailing_metadata() or ():
        if key == _ERROR_KEY:
            return _rebuild(json.loads(value))
    code = failure.code()
    if code is grpc.StatusCode.DEADLINE_EXCEEDED:
        return Unreachable(f"The {peer} did not answer in time.{hint}")
    if code is grpc.StatusCode.RESOURCE_EXHAUSTED:
        return InvalidRequest(f"A message to or from the {peer} is too large: {failure.details()}")
    if code is grpc.StatusCode.UNIMPLEMENTED:
        return InternalError(f"What answers as the {peer} is another daemon, or another version.")
    details = failure.details() or ""
    hint = next((cause for sign, cause in _KNOWN_CAUSES.items() if sign in details), hint)
    return Unreachable(f"Cannot reach the {peer}.{hint}")


def _rebuild(fields: dict[str, str]) -> Exception:
    kind, message = fields["kind"], fields["message"]
    if "errno" in fields:
        return OSError(getattr(errno, fields["errno"], errno.EIO), message, fields.get("filename"))
    builtin = getattr(builtins, kind, None)
    if isinstance(builtin, type) and issubclass(builtin, OSError):
        return builtin(message)
    return MiniHadoopError.kinds.get(kind, MiniHadoopError)(message)
