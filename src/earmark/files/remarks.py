"""What is said about a file and its rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from earmark_service.api.fields import Output

_MAX_QUOTED_CHARS = 60
_SCREEN_LINES = 16  # what a screen has left beside an import's other messages
_MAX_EXAMPLES = 8
_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}  # a terminal obeys these


class Remark(Output, gc=False):
    """`cause` is worded alike for all rows of a kind, so that they can be grouped by it."""

    line: int | None
    subject: str
    cause: str

    def __str__(self) -> str:
        return ": ".join(filter(None, (f"line {self.line}" if self.line else "", self.subject)))


class Skip(Exception):
    """The row has nothing to give. Its arguments are a remark's subject and cause."""


class Unusable(Exception):
    """The row has something to give, but it cannot be used. Its arguments are as those of `Skip`."""


class BadFile(Exception):
    """The file cannot be used as it is. Nothing has been written."""

    def __init__(self, summary: str, remarks: Sequence[Remark] = ()) -> None:
        super().__init__("\n".join([summary, *grouped({"Cannot use": remarks})]))


class WrongStock(BadFile):
    """The file is sound, but the stack does not hold what it takes for granted."""


class NeedsOptions(BadFile):
    """The file is likely to be read with `options`. The message ends where a command line can follow."""

    def __init__(self, summary: str, options: dict[str, str | list[str]]) -> None:
        super().__init__(summary)
        self.options = options


def in_order(remarks: Sequence[Remark]) -> list[Remark]:
    return sorted(remarks, key=lambda remark: remark.line or 0)


def grouped(kinds: dict[str, Sequence[Remark]]) -> Iterator[str]:
    """About a screen of lines: each cause under what became of its rows, with the first few of them."""
    groups: dict[tuple[str, str], list[Remark]] = defaultdict(list)
    for outcome, remarks in kinds.items():
        for remark in in_order(remarks):
            groups[outcome, remark.cause].append(remark)
    shown = min(max(_SCREEN_LINES // max(len(groups), 1) - 1, 1), _MAX_EXAMPLES)
    for (outcome, cause), remarks in groups.items():
        yield f"{outcome} {counted(len(remarks), 'row')}: {cause}"
        *examples, last = remarks[:shown]
        yield from (f"  {remark}" for remark in examples)
        yield f"  {last}" + (f", and {len(remarks) - shown:,} more" if len(remarks) > shown else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(text: str, chars: int = _MAX_QUOTED_CHARS) -> str:
    cut = text if len(text) <= chars else f"{text[:chars]}..."
    return f"`{cut.translate(_ESCAPES)}`"
