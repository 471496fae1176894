"""JMESPath expressions, parsed by the library and turned into closures.

The library's interpreter walks the syntax tree again for every event. The kinds of node that mappings
are mostly made of become closures here, which is several times as fast; all others stay with it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jmespath
from jmespath.functions import Functions, signature
from jmespath.visitor import TreeInterpreter

from stream_miner.errors import InputError

Path = Callable[[Any], Any]
Node = dict[str, Any]


class RecordFunctions(Functions):  # type: ignore[misc]
    """JMESPath's own functions and four more. Set `value` and `read_key` to those of the record in hand."""

    value: Any = None
    read_key: Callable[[], Any]

    @signature()  # type: ignore[untyped-decorator]
    def _func_record_key(self) -> Any:
        return self.read_key()

    @signature()  # type: ignore[untyped-decorator]
    def _func_record_value(self) -> Any:
        return self.value

    @signature({"types": ["string"]}, {"types": []})  # type: ignore[untyped-decorator]
    def _func_prefixed(self, prefix: str, ids: Any) -> Any:
        if isinstance(ids, list):
            return [self._func_prefixed(prefix, each) for each in ids]
        if type(ids) not in (str, int):
            return ids  # Null stays null, and what is no id is refused where it is used.
        return f"{prefix}{ids}" if str(ids).strip() else None

    @signature({"types": ["number", "string", "null"]})  # type: ignore[untyped-decorator]
    def _func_from_micros(self, microseconds: float | str | None) -> int | None:
        return None if microseconds is None else int(microseconds) // 1000


def is_true(value: Any) -> bool:
    """JMESPath's truth, which is Python's except that zero is true."""
    return bool(value) or (value is not False and value == 0)


def compile_path(expression: str, functions: RecordFunctions) -> Path:
    """Raises ValueError for wrong syntax, an unknown function or a wrong number of arguments."""
    tree = jmespath.compile(expression).parsed
    _check_calls(tree)
    return _Compiler(functions).compile(tree)


def _check_calls(node: Node) -> None:
    """The library would find these mistakes only at an event, and every record would be refused."""
    if node["type"] == "function_expression":
        name, given = node["value"], len(node["children"])
        if name not in RecordFunctions.FUNCTION_TABLE:
            raise InputError(f"there is no function {name}()")
        wanted = RecordFunctions.FUNCTION_TABLE[name]["signature"]
        if given < len(wanted) or (given > len(wanted) and not (wanted and wanted[-1].get("variadic"))):
            raise InputError(f"{name}() takes {len(wanted)} arguments, not {given}")
    if node["type"] != "slice":
        for child in node["children"]:
            _check_calls(child)


class _Compiler:
    def __init__(self, functions: RecordFunctions) -> None:
        self._functions = functions
        self._interpreter = TreeInterpreter(jmespath.Options(custom_functions=functions))

    def compile(self, node: Node) -> Path:
        def children() -> list[Path]:
            return [self.compile(child) for child in node["children"]]

        argument = node.get("value")
        match node["type"]:
            case "field":
                return lambda value: value.get(argument) if type(value) is dict else None
            case "literal":
                return lambda value: argument
            case "current" | "identity":
                return lambda value: value
            case "subexpression" | "pipe":
                return _chain(*children())
            case "flatten":
                return _flatten(*children())
            case "projection" | "filter_projection":
                return _projection(*children())
            case "or_expression":
                left, right = children()
                return lambda value: found if is_true(found := left(value)) else right(value)
            case "and_expression":
                left, right = children()
                return lambda value: right(value) if is_true(found := left(value)) else found
            case "comparator" if argument in ("eq", "ne"):
                left, right = children()
                return _equality(left, right, wanted=argument == "eq")
            case "multi_select_list":
                parts = children()
                return lambda value: None if value is None else [part(value) for part in parts]
            case "multi_select_dict":
                pairs = [(pair["value"], self.compile(pair["children"][0])) for pair in node["children"]]
                return lambda value: None if value is None else {name: part(value) for name, part in pairs}
            case "function_expression":
                call, parts = self._functions.call_function, children()
                return lambda value: call(argument, [part(value) for part in parts])
            case _:
                return partial(self._interpreter.visit, node)


def _chain(first: Path, *others: Path) -> Path:
    if not others:
        return first
    rest = _chain(*others)
    return lambda value: rest(first(value))


def _flatten(source: Path) -> Path:
    def flatten(value: Any) -> Any:
        elements = source(value)
        if type(elements) is not list:
            return None
        if list not in map(type, elements):
            return elements
        return [inner for each in elements for inner in (each if type(each) is list else [each])]

    return flatten


def _projection(source: Path, part: Path, condition: Path | None = None) -> Path:
    def project(value: Any) -> Any:
        elements = source(value)
        if type(elements) is not list:
            return None
        if condition is not None:
            elements = [each for each in elements if is_true(condition(each))]
        return [found for each in elements if (found := part(each)) is not None]

    return project


def _equality(left: Path, right: Path, wanted: bool) -> Path:
    def compare(value: Any) -> bool:
        one, other = left(value), right(value)
        # In Python, unlike JSON, true equals 1 and false equals 0.
        return (one == other and (type(one) is bool) == (type(other) is bool)) is wanted

    return compare
