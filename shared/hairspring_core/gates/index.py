"""Finds the triggers that an event could match, at a cost that does not grow with those it could not.

Topic patterns form a tree. At each leaf a trigger is filed under one of its equality tests, if it has any:
the one that leaves it with the least company. The index only narrows; the caller still tests each candidate.
"""

from collections.abc import Hashable, Iterator
from typing import Any

from hairspring_core.conditions.paths import compile_path
from hairspring_core.gates.rule import Listener
from hairspring_core.values.data import identity

_CACHED_TOPICS = 10_000


class _Node[T: Hashable]:
    def __init__(self) -> None:
        self.children: dict[str, _Node[T]] = {}
        self.unfiled: dict[T, None] = {}
        self.filed: dict[str, dict[Hashable, dict[T, None]]] = {}

    def add(self, item: T, equalities: list[tuple[str, set[Hashable]]]) -> None:
        if not equalities:
            self.unfiled[item] = None
            return
        path, values = min(equalities, key=self._company)
        for value in values:
            self.filed.setdefault(path, {}).setdefault(value, {})[item] = None

    def _company(self, equality: tuple[str, set[Hashable]]) -> int:
        path, values = equality
        return sum(len(self.filed.get(path, {}).get(value, ())) for value in values)

    def remove(self, item: T, equalities: list[tuple[str, set[Hashable]]]) -> None:
        self.unfiled.pop(item, None)
        for path, values in equalities:
            by_value = self.filed.get(path, {})
            for value in values & by_value.keys():
                by_value[value].pop(item, None)
                if not by_value[value]:
                    del by_value[value]
            if not by_value:
                self.filed.pop(path, None)

    def leaves(self, parts: list[str]) -> Iterator[_Node[T]]:
        if not parts:
            yield self
            return
        if rest := self.children.get(">"):
            yield rest
        for name in {parts[0], "*"} - {">"}:
            if child := self.children.get(name):
                yield from child.leaves(parts[1:])


class TriggerIndex[T: Hashable]:
    def __init__(self) -> None:
        self._root = _Node[T]()
        self._leaves: dict[str, list[_Node[T]]] = {}

    def add(self, item: T, rule: Listener) -> None:
        for pattern in set(rule.topics):
            self._branch(pattern)[-1].add(item, _equalities(rule))

    def remove(self, item: T, rule: Listener) -> None:
        for pattern in set(rule.topics):
            branch = self._branch(pattern)
            branch[-1].remove(item, _equalities(rule))
            for parent, name, node in reversed(list(zip(branch, pattern.split("."), branch[1:], strict=False))):
                if not (node.children or node.unfiled or node.filed):
                    del parent.children[name]

    def _branch(self, pattern: str) -> list[_Node[T]]:
        self._leaves.clear()
        branch = [self._root]
        for name in pattern.split("."):
            branch.append(branch[-1].children.setdefault(name, _Node()))
        return branch

    def hears(self, topic: str) -> bool:
        return bool(self._leaves_of(topic))

    def _leaves_of(self, topic: str) -> list[_Node[T]]:
        leaves = self._leaves.get(topic)
        if leaves is None:
            if len(self._leaves) >= _CACHED_TOPICS:
                self._leaves.clear()
            leaves = self._leaves[topic] = [
                leaf for leaf in self._root.leaves(topic.split(".")) if leaf.unfiled or leaf.filed
            ]
        return leaves

    def candidates(self, topic: str, data: Any) -> dict[T, None]:
        found: dict[T, None] = {}
        for leaf in self._leaves_of(topic):
            found.update(leaf.unfiled)
            for path, by_value in leaf.filed.items():
                for value in compile_path(path)(data):
                    if items := by_value.get(identity(value)):
                        found.update(items)
        return found


def _equalities(rule: Listener) -> list[tuple[str, set[Hashable]]]:
    return rule.condition.equalities() if rule.condition and not rule.hears_all else []
