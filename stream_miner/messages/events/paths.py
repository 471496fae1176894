"""JMESPath expressions, parsed by the library and compiled into Python functions.

The library's interpreter walks the syntax tree again for every event, which takes many times as long as
parsing the JSON. Here the common kinds of node become statements, and the interpreter evaluates the others.
No text of an expression enters the source: its names and literals are passed as constants. The tree is not
a public interface, so pyproject.toml bounds the library's version. The source asks for `__class__`, which
takes half as long as `type()`.
"""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from stream_miner.errors import SettingsError
from stream_miner.messages.events.functions import USUAL_CASES, RecordFunctions
from stream_miner.messages.events.shapes import Place, Shape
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
    return Code(functions, Shape(), "value").returning(parse_path(expression), "value")


def _flattened(elements: Any) -> Any:
    if type(elements) is not list:
        return None
    if list not in map(type, elements):
        return elements
    return [inner for each in elements for inner in (each if type(each) is list else [each])]


def _elements(places: Iterable[Place]) -> set[Place]:
    return {element for place in places for element in place.element()}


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
    """The source of one function, written a line at a time. Values are passed as the names that hold them.

    It notes in `shape` what it reads of a document, and takes one that is decoded whole or by that shape.
    """

    def __init__(self, functions: RecordFunctions, shape: Shape, parameters: str) -> None:
        self.places: defaultdict[str, set[Place]] = defaultdict(set)  # Whence each name's value may come.
        self._functions, self._shape = functions, shape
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

    def returning(self, node: Node, subject: str) -> Callable[..., Any]:
        self.line(f"return {self.whole(self.evaluate(node, subject))}")
        return self.function()

    def of_element(self, part: Node, elements: str) -> Callable[[Any], Any]:
        """A function of its own, which applies an expression to one of these elements."""
        code = Code(self._functions, self._shape, "each")
        code.places["each"] = _elements(self.places[elements])
        return code.returning(part, "each")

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

    def whole(self, name: str) -> str:
        """For a value that leaves this code, and so may hold no struct."""
        for place in self.places[name]:
            place.keep_whole()
        return name

    def element_of(self, elements: str) -> str:
        """A name for each element of a list."""
        self.places[name := f"each_{next(self._numbers)}"] = _elements(self.places[elements])
        return name

    def truth(self, name: str) -> str:
        """A condition for JMESPath's truth, which is Python's except that zero is true."""
        if name in self._booleans:
            return name
        for place in self.places[name]:
            place.is_tested = True
        return f"({name} or {name} is not None and {name} is not False and {name} == 0)"

    def evaluate(self, node: Node, subject: str) -> str:
        """Write the statements that apply an expression to `subject`, and give the name of the result."""
        key = f"{subject} {node!r}"
        if key not in self._computed:
            too_deep = len(self._computed.maps) > _DEEPEST_BLOCK
            name = self.assign(self._interpreted(node, subject)) if too_deep else self._write(node, subject)
            self._computed[key] = name
        return self._computed[key]

    def _write(self, node: Node, subject: str) -> str:
        kind, argument, children = node["type"], node.get("value"), node["children"]
        match kind:
            case "field":
                return self._field(subject, node["value"])
            case "index":
                at, least = self.constant(argument), self.constant(max(node["value"], ~node["value"]))
                return self.assign(
                    f"{subject}[{at}] if {subject}.__class__ is list and len({subject}) > {least} else None",
                    places=_elements(self.places[subject]),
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
                return self._flattening(self.evaluate(children[0], subject))
            case "projection" | "filter_projection":
                return self._projection(subject, *children)
            case "or_expression" | "and_expression":
                return self._short_circuit(subject, "not " * (kind == "or_expression"), *children)
            case "not_expression":
                return self.assign(f"not {self.truth(self.evaluate(children[0], subject))}", boolean=True)
            case "comparator" if children[1]["type"] == "literal":
                return self._comparison(node, subject)
            case "multi_select_list" | "multi_select_dict":
                return self._selection(node, subject)
            case "function_expression" if argument == "record_value":
                return self.assign(f"{self.constant(self._functions)}.value", places=[self._shape.document])
            case "function_expression" if argument not in Functions.FUNCTION_TABLE:
                function = getattr(self._functions, f"_func_{argument}")
                return self._call(function, children, subject, USUAL_CASES.get(node["value"], "{call}"))
            case "function_expression":
                call = partial(in_library, self._functions.call_function, argument)
                return self._call(lambda *values: call(values), children, subject)
        return self.assign(self._interpreted(node, subject))

    def assign(self, expression: str, boolean: bool = False, places: Iterable[Place] = ()) -> str:
        self.line(f"{(name := f'value_{next(self._numbers)}')} = {expression}")
        self.places[name].update(places)
        if boolean:
            self._booleans.add(name)
        return name

    def _interpreted(self, node: Node, subject: str) -> str:
        if "record_value" in repr(node):
            self._shape.document.keep_whole()
        return f"{self.constant(partial(in_library, self._interpreter.visit, node))}({self.whole(subject)})"

    def _field(self, subject: str, name: str) -> str:
        if subject not in self._computed:
            # None for a struct, the subject if it is another object, and otherwise an empty one.
            structs, empty = self.constant(self._shape.structs), self.constant({})
            plain = f"{subject} if {subject}.__class__ is dict else {empty}"
            self._computed[subject] = self.assign(f"None if {subject}.__class__ in {structs} else {plain}")
        fields, attribute = self._computed[subject], self._shape.attribute(name)
        return self.assign(
            f"{subject}.{attribute} if {fields} is None else {fields}.get({self.constant(name)})",
            places=[inner for place in self.places[subject] for inner in place.field(name)],
        )

    def _call(
        self, function: Callable[..., Any], arguments: list[Node], subject: str, template: str = "{call}"
    ) -> str:
        values = [self.whole(self.evaluate(argument, subject)) for argument in arguments]
        return self.assign(template.format(*values, call=f"{self.constant(function)}({', '.join(values)})"))

    def _flattening(self, lists: str) -> str:
        outer = _elements(self.places[lists])
        return self.assign(
            f"{self.constant(_flattened)}({lists})", places=[Place(elements=outer | _elements(outer))]
        )

    def _projection(self, subject: str, source: Node, part: Node, condition: Node | None = None) -> str:
        elements = self.evaluate(source, subject)
        result, element = self.assign("None"), self.element_of(elements)
        with self.block(f"if {elements}.__class__ is list"):
            self.line(f"{result} = []")
            with self.block(f"for {element} in {elements}"):
                if condition is not None:
                    self.line(f"if not {self.truth(self.evaluate(condition, element))}: continue")
                found = self.evaluate(part, element)
                self.line(f"if {found} is not None: {result}.append({found})")
        self.places[result].add(Place(elements=self.places[found]))
        return result

    def _short_circuit(self, subject: str, negation: str, left: Node, right: Node) -> str:
        first = self.evaluate(left, subject)
        result = self.assign(first)
        with self.block(f"if {negation}{self.truth(first)}"):
            second = self.evaluate(right, subject)
            self.line(f"{result} = {second}")
        self.places[result] = self.places[first] | self.places[second]
        if {first, second} <= self._booleans:
            self._booleans.add(result)
        return result

    def _comparison(self, node: Node, subject: str) -> str:
        left, right = (self.evaluate(child, subject) for child in node["children"])
        operator, literal = node["value"], node["children"][1]["value"]
        if operator in _ORDERINGS:
            are_numbers = f"{left}.__class__ in (int, float) and {right}.__class__ in (int, float)"
            otherwise = self._interpreted(node, subject)
            return self.assign(f"{left} {_ORDERINGS[operator]} {right} if {are_numbers} else {otherwise}")
        if isinstance(literal, list | dict):
            self.whole(left)
        equal = f"{left} is None" if literal is None else f"{left} == {right}"
        if isinstance(literal, int | float):  # In Python, unlike JSON, true equals 1 and false equals 0.
            equal += f" and ({left}.__class__ is bool) is {type(literal) is bool}"
        return self.assign(equal if operator == "eq" else f"not ({equal})", boolean=True)

    def _selection(self, node: Node, subject: str) -> str:
        result = self.assign("None")
        with self.block(f"if {subject} is not None"):
            is_list = node["type"] == "multi_select_list"
            parts = node["children"] if is_list else [pair["children"][0] for pair in node["children"]]
            values = [self.whole(self.evaluate(part, subject)) for part in parts]
            if is_list:
                self.line(f"{result} = [{', '.join(values)}]")
            else:
                keys = [self.constant(pair["value"]) for pair in node["children"]]
                self.line(f"{result} = {{{', '.join(map('{}: {}'.format, keys, values))}}}")
        return result
