"""JMESPath expressions, parsed by the library and compiled into Python functions.

The library's interpreter walks the syntax tree again for every event, which takes many times as long as
parsing the JSON. Here the common kinds of node become statements, and the interpreter evaluates the others.
No text of an expression enters the source: its names and literals are passed as constants. The tree is not
a public interface, so pyproject.toml bounds the library's version.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from stream_miner.errors import SettingsError
from stream_miner.messages.events.functions import RecordFunctions
from stream_miner.messages.refusals import in_library

Node = dict[str, Any]

_ORDERINGS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_DEEPEST_BLOCK = 16  # Python allows 20 nested loops


def parse_path(expression: str) -> Node:
    """Raises SettingsError for wrong syntax, an unknown function or a wrong number of arguments."""
    try:
        tree: Node = jmespath.compile(expression).parsed
    except JMESPathError as error:
        raise SettingsError(f"not a JMESPath expression: {error}") from None
    _check_calls(tree)
    return tree


def compile_path(expression: str, functions: RecordFunctions) -> Callable[[Any], Any]:
    """The path raises InputError for a value that one of its operations cannot take."""
    code = Code(functions, "value")
    code.line(f"return {code.evaluate(parse_path(expression), 'value')}")
    return code.function()


def _flattened(elements: Any) -> Any:
    if type(elements) is not list:
        return None
    if list not in map(type, elements):
        return elements
    return [inner for each in elements for inner in (each if type(each) is list else [each])]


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


class Code:
    """The source of one function, written a line at a time. Values are passed as the names that hold them."""

    def __init__(self, functions: RecordFunctions, parameters: str) -> None:
        self._functions = functions
        self._interpreter = TreeInterpreter(jmespath.Options(custom_functions=functions))
        self._lines = [f"def compiled({parameters}):"]
        self._constants: dict[str, Any] = {}
        self._numbers = count()
        self._booleans: set[str] = set()
        # For each open block, the names of what it has computed, so that nothing is computed twice.
        self._computed: ChainMap[str, str] = ChainMap()

    def function(self) -> Callable[..., Any]:
        namespace = dict(self._constants)
        exec(compile("\n".join(self._lines), "<event mapping>", "exec"), namespace)
        function: Callable[..., Any] = namespace["compiled"]
        return function

    def line(self, statement: str) -> None:
        self._lines.append("    " * len(self._computed.maps) + statement)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(f"{header}:")
        self._computed = self._computed.new_child()
        yield
        self._computed = self._computed.parents

    def constant(self, value: object) -> str:
        self._constants[name := f"constant_{next(self._numbers)}"] = value
        return name

    def truth(self, name: str) -> str:
        """A condition for JMESPath's truth, which is Python's except that zero is true."""
        if name in self._booleans:
            return name
        return f"({name} or {name} is not None and {name} is not False and {name} == 0)"

    def evaluate(self, node: Node, subject: str) -> str:
        """Write the statements that apply an expression to `subject`, and give the name of the result."""
        key = f"{subject} {node!r}"
        if key not in self._computed:
            too_deep = len(self._computed.maps) > _DEEPEST_BLOCK
            name = self._assign(self._interpreted(node, subject)) if too_deep else self._write(node, subject)
            self._computed[key] = name
        return self._computed[key]

    def _write(self, node: Node, subject: str) -> str:
        kind, argument, children = node["type"], node.get("value"), node["children"]
        match kind:
            case "field":
                return self._assign(f"{self._fields(subject)}.get({self.constant(argument)})")
            case "index":
                at, least = self.constant(argument), self.constant(max(node["value"], ~node["value"]))
                return self._assign(
                    f"{subject}[{at}] if type({subject}) is list and len({subject}) > {least} else None"
                )
            case "literal":
                return self.constant(argument)
            case "current" | "identity":
                return subject
            case "subexpression" | "index_expression" | "pipe":
                for child in children:
                    subject = self.evaluate(child, subject)
                return subject
            case "flatten":
                return self._call(_flattened, children, subject)
            case "projection" | "filter_projection":
                return self._projection(subject, *children)
            case "or_expression" | "and_expression":
                return self._short_circuit(subject, "not " * (kind == "or_expression"), *children)
            case "not_expression":
                return self._assign(f"not {self.truth(self.evaluate(children[0], subject))}", boolean=True)
            case "comparator" if children[1]["type"] == "literal":
                return self._comparison(node, subject)
            case "multi_select_list" | "multi_select_dict":
                return self._selection(node, subject)
            case "function_expression" if argument not in Functions.FUNCTION_TABLE:
                return self._call(getattr(self._functions, f"_func_{argument}"), children, subject)
            case "function_expression":
                call = partial(in_library, self._functions.call_function, argument)
                return self._call(lambda *values: call(values), children, subject)
        return self._assign(self._interpreted(node, subject))

    def _assign(self, expression: str, boolean: bool = False) -> str:
        self.line(f"{(name := f'value_{next(self._numbers)}')} = {expression}")
        if boolean:
            self._booleans.add(name)
        return name

    def _interpreted(self, node: Node, subject: str) -> str:
        return f"{self.constant(partial(in_library, self._interpreter.visit, node))}({subject})"

    def _fields(self, subject: str) -> str:
        """The subject if it is an object, and otherwise an empty one."""
        if subject not in self._computed:
            self._computed[subject] = self._assign(
                f"{subject} if type({subject}) is dict else {self.constant({})}"
            )
        return self._computed[subject]

    def _call(self, function: Callable[..., Any], arguments: list[Node], subject: str) -> str:
        values = [self.evaluate(argument, subject) for argument in arguments]
        return self._assign(f"{self.constant(function)}({', '.join(values)})")

    def _projection(self, subject: str, source: Node, part: Node, condition: Node | None = None) -> str:
        elements, result, element = (
            self.evaluate(source, subject),
            self._assign("None"),
            f"each_{next(self._numbers)}",
        )
        with self.block(f"if type({elements}) is list"):
            self.line(f"{result} = []")
            with self.block(f"for {element} in {elements}"):
                if condition is not None:
                    self.line(f"if not {self.truth(self.evaluate(condition, element))}: continue")
                found = self.evaluate(part, element)
                self.line(f"if {found} is not None: {result}.append({found})")
        return result

    def _short_circuit(self, subject: str, negation: str, left: Node, right: Node) -> str:
        first = self.evaluate(left, subject)
        result = self._assign(first)
        with self.block(f"if {negation}{self.truth(first)}"):
            second = self.evaluate(right, subject)
            self.line(f"{result} = {second}")
        if {first, second} <= self._booleans:
            self._booleans.add(result)
        return result

    def _comparison(self, node: Node, subject: str) -> str:
        left, right = (self.evaluate(child, subject) for child in node["children"])
        operator, literal = node["value"], node["children"][1]["value"]
        if operator in _ORDERINGS:
            are_numbers = f"type({left}) in (int, float) and type({right}) in (int, float)"
            otherwise = self._interpreted(node, subject)
            return self._assign(f"{left} {_ORDERINGS[operator]} {right} if {are_numbers} else {otherwise}")
        equal = f"{left} is None" if literal is None else f"{left} == {right}"
        if isinstance(literal, int | float):  # In Python, unlike JSON, true equals 1 and false equals 0.
            equal += f" and (type({left}) is bool) is {type(literal) is bool}"
        return self._assign(equal if operator == "eq" else f"not ({equal})", boolean=True)

    def _selection(self, node: Node, subject: str) -> str:
        result = self._assign("None")
        with self.block(f"if {subject} is not None"):
            if node["type"] == "multi_select_list":
                values = [self.evaluate(child, subject) for child in node["children"]]
                self.line(f"{result} = [{', '.join(values)}]")
            else:
                pairs = [
                    f"{self.constant(pair['value'])}: {self.evaluate(pair['children'][0], subject)}"
                    for pair in node["children"]
                ]
                self.line(f"{result} = {{{', '.join(pairs)}}}")
        return result
