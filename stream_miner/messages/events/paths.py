"""JMESPath expressions, parsed by the library and turned into closures.

The library's interpreter walks the syntax tree again for every event. The common kinds of node become
closures here, which is several times as fast, and the interpreter evaluates the others. The tree is not
a public interface, so pyproject.toml bounds the library's version.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.visitor import TreeInterpreter

from stream_miner.errors import InputError, SettingsError
from stream_miner.messages.refusals import in_library
from stream_miner.messages.times import parse_revision

Path = Callable[[Any], Any]
Node = dict[str, Any]
Method = Callable[..., Any]


def _takes(arguments: int) -> Callable[[Method], Method]:
    """Registers a function with the library, which allows its arguments any type."""
    register: Callable[[Method], Method] = signature(*[{"types": []}] * arguments)
    return register


class RecordFunctions(Functions):  # type: ignore[misc]
    """JMESPath's own functions and ours. Set `value` and `read_key` to those of the record in hand.

    Ours check their own arguments, because the library's check takes longer than they do.
    """

    value: Any = None
    read_key: Callable[[], Any]

    @_takes(0)
    def _func_record_key(self) -> Any:
        return self.read_key()

    @_takes(0)
    def _func_record_value(self) -> Any:
        return self.value

    @_takes(2)
    def _func_prefixed(self, prefix: Any, ids: Any) -> Any:
        if type(prefix) is not str:
            raise InputError(f"prefixed() takes text as its prefix, not {prefix!r:.40}")
        if type(ids) is list:
            return [self._func_prefixed(prefix, each) for each in ids]
        if type(ids) not in (str, int):
            return ids  # Null stays null, and what is no id is refused where it is used.
        return f"{prefix}{ids}" if str(ids).strip() else None

    @_takes(1)
    def _func_from_micros(self, microseconds: Any) -> int | None:
        if microseconds is None:
            return None
        if type(microseconds) in (int, float, str):
            with suppress(ValueError, OverflowError):
                return int(microseconds) // 1000
        raise InputError(f"from_micros() takes a number, not {microseconds!r:.40}")

    @_takes(2)
    def _func_first_set(self, first: Any, second: Any) -> Any:
        return first if is_set(first) else second if is_set(second) else None

    @_takes(1)
    def _func_just_after(self, revision: Any) -> int | None:
        return None if revision is None else parse_revision(revision) + 1


def is_set(value: Any) -> bool:
    """False for null, blank text, and the placeholder that Google Analytics puts for a missing value."""
    return value.strip() not in ("", "(not set)") if type(value) is str else value is not None


def is_true(value: Any) -> bool:
    """JMESPath's truth, which is Python's except that zero is true."""
    return bool(value) or type(value) in (int, float)


def compile_path(expression: str, functions: RecordFunctions) -> Path:
    """Raises SettingsError for wrong syntax, an unknown function or a wrong number of arguments.

    The path raises InputError for a value that one of its operations cannot take.
    """
    try:
        tree = jmespath.compile(expression).parsed
    except JMESPathError as error:
        raise SettingsError(f"not a JMESPath expression: {error}") from None
    _check_calls(tree)
    return _Compiler(functions).compile(tree)


def _check_calls(node: Node) -> None:
    """The library would find these mistakes only at an event, and every record would be refused."""
    if node["type"] == "function_expression":
        name, given = node["value"], len(node["children"])
        if name not in RecordFunctions.FUNCTION_TABLE:
            raise SettingsError(f"there is no function {name}()")
        wanted = RecordFunctions.FUNCTION_TABLE[name]["signature"]
        if given < len(wanted) or (given > len(wanted) and not (wanted and wanted[-1].get("variadic"))):
            raise SettingsError(f"{name}() takes {len(wanted)} arguments, not {given}")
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
            case "subexpression" | "index_expression" | "pipe":
                return _chain(*children())
            case "flatten":
                return _flatten(*children())
            case "projection" | "filter_projection":
                return _projection(*children())
            case "or_expression":
                left, right = children()
                return lambda value: found if (found := left(value)) or is_true(found) else right(value)
            case "and_expression":
                left, right = children()
                return lambda value: right(value) if (found := left(value)) or is_true(found) else found
            case "not_expression":
                [operand] = children()
                return lambda value: not is_true(operand(value))
            case "comparator" if argument in ("eq", "ne") and node["children"][1]["type"] == "literal":
                return _equality(children()[0], node["children"][1]["value"], wanted=argument == "eq")
            case "multi_select_list":
                parts, names = (
                    children(),
                    [child["value"] for child in node["children"] if child["type"] == "field"],
                )
                return _list_of(parts, names if len(names) == len(parts) else [])
            case "multi_select_dict":
                pairs = [(pair["value"], self.compile(pair["children"][0])) for pair in node["children"]]
                return lambda value: None if value is None else {name: part(value) for name, part in pairs}
            case "function_expression" if argument not in Functions.FUNCTION_TABLE:
                return _call(getattr(self._functions, f"_func_{argument}"), *children())
            case "function_expression":
                call, parts = partial(in_library, self._functions.call_function, argument), children()
                return lambda value: call([part(value) for part in parts])
            case _:
                return partial(in_library, self._interpreter.visit, node)


def _call(function: Method, *parts: Path) -> Path:
    match parts:
        case [only]:
            return lambda value: function(only(value))
        case [first, second]:
            return lambda value: function(first(value), second(value))
    return lambda value: function(*[part(value) for part in parts])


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
            elements = [each for each in elements if (found := condition(each)) or is_true(found)]
        return [found for each in elements if (found := part(each)) is not None]

    return project


def _list_of(parts: list[Path], field_names: list[str]) -> Path:
    """`field_names` is given where every part is a plain field, as in the path of an item's categories."""

    def select(value: Any) -> Any:
        if field_names and type(value) is dict:
            return list(map(value.get, field_names))
        return None if value is None else [part(value) for part in parts]

    return select


def _equality(left: Path, literal: Any, wanted: bool) -> Path:
    is_bool = type(literal) is bool  # In Python, unlike JSON, true equals 1 and false equals 0.
    return lambda value: ((found := left(value)) == literal and (type(found) is bool) is is_bool) is wanted
