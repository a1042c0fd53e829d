"""How a shell command is declared, and how its options are read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minihadoop.hdfs.shell.session import Shell

# A flag that was given maps to its value, or to "".
Options = dict[str, str]
Action = Callable[["Shell", Options, list[str]], None]

FAILED = 1
BAD_USAGE = 255


class UsageError(Exception):
    """The command line is wrong."""


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    action: Action
    flags: str = ""  # separated by spaces; each is a regular expression
    valued: str = ""  # those that the next word gives a value
    least: int = 1
    most: int | None = None
    # An operand may look like an option, as the mode in `-chmod -w`.
    dashed_operands: bool = False

    def parse(self, words: list[str]) -> tuple[Options, list[str]]:
        """Options come first, one to a word, as in Hadoop."""
        options: Options = {}
        operands = list(words)
        while operands and operands[0].startswith("-") and operands[0] != "-":
            flag = operands[0][1:]
            if flag in self.valued.split():
                del operands[0]
                has_value = len(operands) > self.least and not operands[0].startswith("-")
                options[flag] = operands.pop(0) if has_value else ""
            elif any(re.fullmatch(known, flag) for known in self.flags.split()):
                options[operands.pop(0)[1:]] = ""
            elif flag == "-":
                del operands[0]
                break
            elif self.dashed_operands:
                break
            else:
                raise UsageError(f"Illegal option -{flag}")
        if len(operands) < self.least:
            raise UsageError(f"Not enough arguments: expected {self.least} but got {len(operands)}")
        if self.most is not None and len(operands) > self.most:
            raise UsageError(f"Too many arguments: expected {self.most} but got {len(operands)}")
        return options, operands


COMMANDS: dict[str, Command] = {}


def command(
    names: str,
    usage: str,
    *,
    flags: str = "",
    valued: str = "",
    least: int = 1,
    most: int | None = None,
    dashed_operands: bool = False,
) -> Callable[[Action], Action]:
    """Register a function under each of `names`. Its docstring is what `-help` prints."""

    def register(action: Action) -> Action:
        for name in names.split():
            COMMANDS[name] = Command(
                name, usage, action, flags, valued, least, most, dashed_operands
            )
        return action

    return register


def whole_number(text: str, *, least: int, what: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20):
        raise UsageError(f'For input string: "{text}": {what} must be a whole number')
    if int(text) < least:
        raise UsageError(f"{what} must be >= {least}")
    return int(text)
