"""A request's query, read as Hadoop reads it: without regard to case."""

from aiohttp import web

from minihadoop.common.errors import InvalidRequest


class Parameters:
    def __init__(self, request: web.Request) -> None:
        self._pairs = [(name.lower(), value) for name, value in request.query.items()]
        self._values = dict(self._pairs)

    @property
    def user(self) -> str | None:
        """Whom the caller acts as. None means the cluster's own user."""
        return self.text("doas") or self.text("user.name") or None

    def text(self, name: str, *, required: bool = False) -> str:
        value = self._values.get(name.lower(), "")
        if required and not value:
            raise InvalidRequest(f'The parameter "{name}" is missing.')
        return value

    def words(self, *names: str) -> set[str]:
        """The values of list parameters, which may be repeated or hold commas, in upper case."""
        wanted = {name.lower() for name in names}
        lists = (value.upper().split(",") for name, value in self._pairs if name in wanted)
        return {word.strip() for words in lists for word in words} - {""}

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name).lower()
        if value not in ("", "true", "false"):
            raise self.invalid(name, "true or false")
        return value == "true" if value else default

    def number(self, name: str, *, least: int = 0, most: int = 2**63 - 1) -> int | None:
        return self._integer(name, 10, range(least, most + 1), f"a number from {least} to {most}")

    def mode(self, name: str) -> int | None:
        return self._integer(name, 8, range(0o2000), "an octal mode from 0 to 1777")

    def invalid(self, name: str, expected: str) -> InvalidRequest:
        return InvalidRequest(
            f'Invalid value for parameter "{name}": {self.text(name)!r} is not {expected}.'
        )

    def _integer(self, name: str, base: int, allowed: range, expected: str) -> int | None:
        if (text := self.text(name)) in ("", "null"):
            return None
        try:
            if (number := int(text, base)) in allowed:
                return number
        except ValueError:
            pass
        raise self.invalid(name, expected)
