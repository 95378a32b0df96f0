"""An update of one row, built clause by clause."""

from typing import Any, NamedTuple

from earmark_service.store.wire import Action, action, key


class Marking(NamedTuple):
    """A row's mark must still be `before`, and becomes `after`. A mark names a command in steps."""

    before: str | None
    after: str | None


class Update:
    __slots__ = ("_added", "_conditions", "_removed", "_row_id", "_set", "_values")

    def __init__(self, row_id: str) -> None:
        self._row_id = row_id
        self._set: list[str] = []
        self._added: list[str] = []
        self._removed: list[str] = []
        self._conditions: list[str] = []
        self._values: dict[str, Any] = {}

    def set(self, attribute: str, value: Any) -> None:
        placeholder = f":{attribute.lstrip('#')}"
        self._set.append(f"{attribute} = {placeholder}")
        self._values[placeholder] = value

    def add(self, attribute: str, value: Any) -> None:
        placeholder = f":{attribute.lstrip('#')}"
        self._added.append(f"{attribute} {placeholder}")
        self._values[placeholder] = value

    def remove(self, *attributes: str) -> None:
        self._removed += attributes

    def require(self, condition: str) -> None:
        self._conditions.append(condition)

    def compare(self, attribute: str, operator: str, value: Any, *, or_missing: bool = False) -> None:
        placeholder = f":{len(self._conditions)}"
        condition = f"{attribute} {operator} {placeholder}"
        self._conditions.append(
            f"(attribute_not_exists({attribute}) OR {condition})" if or_missing else condition
        )
        self._values[placeholder] = value

    def expect(self, attribute: str, value: Any) -> None:
        """The attribute must have this value or, for `None`, be missing."""
        if value is None:
            self.require(f"attribute_not_exists({attribute})")
        else:
            self.compare(attribute, "=", value)

    def lacks(self, attribute: str, text: str) -> None:
        placeholder = f":{len(self._conditions)}"
        self._conditions.append(f"NOT contains({attribute}, {placeholder})")
        self._values[placeholder] = text

    def put(self, attribute: str, value: Any) -> None:
        """Set the attribute or, for `None`, remove it."""
        if value is None:
            self.remove(attribute)
        else:
            self.set(attribute, value)

    def mark(self, marking: Marking | None) -> None:
        if marking is not None:
            self.expect("mark", marking.before)
            if marking.after is not None:
                self.set("mark", marking.after)
            elif marking.before is not None:
                self.remove("mark")

    def unmarked_if_positive(self, attribute: str) -> None:
        placeholder = f":{len(self._conditions)}"
        self._conditions.append(f"(attribute_not_exists(mark) OR NOT {attribute} > {placeholder})")
        self._values[placeholder] = 0

    def action(self, table: str, kind: str = "Update") -> Action:
        """With nothing to write, it only checks its conditions."""
        clauses = ("SET", self._set), ("ADD", self._added), ("REMOVE", self._removed)
        update = " ".join([f"{verb} {', '.join(parts)}" for verb, parts in clauses if parts])
        kind = "ConditionCheck" if kind == "Update" and not update else kind
        return action(kind, table, key(self._row_id), " AND ".join(self._conditions), self._values, update)
