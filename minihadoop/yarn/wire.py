"""Between our structs and the protobuf messages of the same names and fields."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import Message

from minihadoop.common.errors import InvalidRequest
from minihadoop.proto import yarn_pb2
from minihadoop.yarn import messages, model, reports

T = TypeVar("T")

_BATCH_BYTES = 2 << 20
_FIELD_OF_KIND = {
    field.message_type.name: field.name
    for field in yarn_pb2.Envelope.DESCRIPTOR.fields
    if field.message_type
}


def encode(value: msgspec.Struct) -> Any:
    try:
        fields = msgspec.to_builtins(value, builtin_types=(bytes,))
        return getattr(yarn_pb2, type(value).__name__)(**fields)
    except (TypeError, ValueError) as error:
        raise InvalidRequest(f"A {type(value).__name__} has a wrong value: {error}") from None


def decode(message: Message, kind: type[T]) -> T:
    try:
        return msgspec.convert(_fields(message), kind)
    except msgspec.ValidationError as error:
        raise InvalidRequest(f"A {kind.__name__} has a wrong value: {error}") from None


def envelope(value: msgspec.Struct) -> yarn_pb2.Envelope:
    return yarn_pb2.Envelope(**{_FIELD_OF_KIND[type(value).__name__]: encode(value)})


def batches(envelopes: Iterable[yarn_pb2.Envelope]) -> Iterator[yarn_pb2.Batch]:
    """At least one batch, none much above `_BATCH_BYTES`."""
    batch, size = yarn_pb2.Batch(), 0
    for each in envelopes:
        if size > _BATCH_BYTES:
            yield batch
            batch, size = yarn_pb2.Batch(), 0
        batch.envelopes.append(each)
        size += each.ByteSize()
    yield batch


def unbatch(batch: yarn_pb2.Batch) -> Iterator[Any]:
    for each in batch.envelopes:
        for _, message in each.ListFields():
            yield decode(message, _struct_named(type(message).__name__))


@cache
def _struct_named(name: str) -> Any:
    return next(getattr(home, name) for home in (model, messages, reports) if hasattr(home, name))


def _fields(message: Any) -> dict[str, Any]:
    """Unlike `ListFields`, this keeps zeroes, which need not be a struct's defaults."""
    fields: dict[str, Any] = {}
    for name, optional, repeated, is_map in _layout(message.DESCRIPTOR):
        if optional and not message.HasField(name):
            continue
        value = getattr(message, name)
        if is_map:
            fields[name] = {key: _plain(value[key]) for key in value}
        else:
            fields[name] = [_plain(item) for item in value] if repeated else _plain(value)
    return fields


def _plain(value: Any) -> Any:
    return _fields(value) if isinstance(value, Message) else value


@cache
def _layout(descriptor: Any) -> list[tuple[str, bool, bool, bool]]:
    return [
        (
            field.name,
            field.has_presence,
            field.is_repeated,
            bool(field.message_type and field.message_type.GetOptions().map_entry),
        )
        for field in descriptor.fields
    ]
