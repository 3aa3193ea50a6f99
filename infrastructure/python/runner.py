"""Runs one user's program inside a sealed process, and answers requests about it.

Requests arrive on stdin and replies leave on stdout, one JSON object a line. Both move to private
descriptors first, so that all printing lands on stderr and none of it in a reply.

The import list and the missing builtins are guard rails. The kernel is the boundary.
"""

import sys

if sys.version_info < (3, 9) or sys.implementation.name != "cpython":
    sys.exit("this is not CPython 3.9 or later")

import _ast
import binascii
import builtins
import itertools
import json
import os

ABSENT = {"open", "eval", "exec", "compile", "input", "breakpoint", "help", "__loader__", "__spec__"}
MAX_VARIABLES = 16 << 20
MAX_START = 200
MAX_TRACEBACK = 8000
MAX_MESSAGE = 1000


class ImportRefused(ImportError):
    __module__ = "builtins"  # so that a traceback gives the bare name


def is_a(value, module, name):
    """Asks without an import: no value has a type from a module that was never loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def jsonable(value):
    """Converts one value that json does not know, or names its type."""
    import dataclasses
    import datetime

    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, (set, frozenset)):
        try:
            return sorted(value)
        except TypeError:
            return sorted(value, key=repr)
    if is_a(value, "decimal", "Decimal"):
        return str(value)  # a JSON number would be read as a float, and lose what a Decimal is for
    if is_a(value, "collections", "deque"):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be returned as JSON; convert it first")


def text_key(key):
    if hasattr(key, "isoformat"):
        return key.isoformat()
    return str(key) if is_a(key, "decimal", "Decimal") else key


def with_text_keys(value):
    """Converts a whole value, with the dates and decimals among its keys, which json never offers to jsonable."""
    if isinstance(value, dict):
        return {text_key(k): with_text_keys(v) for k, v in value.items()}
    if isinstance(value, (list, tuple)):
        return [with_text_keys(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    return with_text_keys(jsonable(value))


# json.dumps builds this encoder anew for each value, which would double the cost of a batch.
chunks = json.encoder.c_make_encoder(None, jsonable, json.encoder.encode_basestring, None, ":", ",", False, False, False)


def encode(value):
    try:
        return "".join(chunks(value, 0))
    except RecursionError:
        raise ValueError("the value holds itself, or nests too deeply to be returned as JSON") from None
    except TypeError:
        pass
    return "".join(chunks(with_text_keys(value), 0))


def encode_within(value, limit):
    """Returns a value's JSON, or None if that is longer than limit."""
    if isinstance(value, (str, list, tuple, dict, set, frozenset)) and len(value) > limit:
        return None
    text = encode(value)
    return text if len(text) <= limit else None


def summarise(name, value):
    start = value
    if isinstance(value, str):
        start = value[:MAX_START]
    elif isinstance(value, dict):
        start = dict(itertools.islice(value.items(), MAX_START // 2))
    elif isinstance(value, (list, tuple, set, frozenset)):
        start = list(itertools.islice(value, MAX_START // 2))
    length = len(value) if hasattr(value, "__len__") else 0
    return {"name": name, "type": type(value).__name__, "length": length, "start": encode(start)[:MAX_START]}


def excerpt(text, limit):
    """Bounds text for an error, which must not tell where Python is installed."""
    for directory in sorted(filter(os.path.isabs, sys.path), key=len, reverse=True):
        text = text.replace(directory, "<python>")
    return text if len(text) <= limit else text[: limit // 2] + " [...] " + text[-limit // 2 :]


def message_of(error):
    try:
        return excerpt(str(error), MAX_MESSAGE)
    except BaseException:
        return "(the message could not be printed)"


class Imports:
    """The import list, as it applies to the user's own statements and not to the modules they load."""

    def __init__(self, allowed, strict, warnings):
        self.allowed, self.strict, self.warnings = allowed, strict, warnings
        self.warned = set()

    def allows(self, module):
        return module == "__future__" or any((module + ".").startswith(name + ".") for name in self.allowed)

    def check(self, module, names, where=""):
        if self.allows(module) or names and all(self.allows(f"{module}.{name}") for name in names):
            return
        problem = f"{module!r}{where} is not in MCP_SANDBOX_ALLOWED_IMPORTS ({', '.join(self.allowed)})"
        if self.strict:
            raise ImportRefused(problem + "; general Python goes through run_command")
        if module not in self.warned:
            self.warned.add(module)
            self.warnings.append("the import of " + problem)

    def check_tree(self, node):
        for child in [getattr(node, field, ()) for field in ("body", "handlers", "cases", "orelse", "finalbody")]:
            for statement in child:
                self.check_tree(statement)
        if isinstance(node, _ast.Import):
            for alias in node.names:
                self.check(alias.name, (), f" (line {node.lineno})")
        elif isinstance(node, _ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            self.check(module, [alias.name for alias in node.names], f" (line {node.lineno})")

    def guarded(self, name, globals=None, locals=None, fromlist=None, level=0):
        if fromlist is not None and not fromlist and globals is locals is not None:
            # C code imports lazily through its caller's builtins, as datetime.strptime does. No statement
            # passes an empty fromlist, and C takes the module from sys.modules, so nothing is handed out.
            __import__(name)
            return None
        self.check("." * level + name, fromlist)
        return __import__(name, globals, locals, fromlist, level)


class Program:
    """The user's code and its namespace."""

    def __init__(self):
        self.name, self.source, self.namespace, self.warnings = "", "", {}, []
        self.reserve = bytes(8 << 20)  # given up to report a MemoryError

    def load(self, spec, parts):
        self.name, self.source = spec["name"], binascii.a2b_base64(spec.get("source", ""))
        if not spec["encoded"]:
            self.source = self.source.decode("utf-8-sig")
        elif self.source[:2] in (b"\xff\xfe", b"\xfe\xff"):
            self.source = self.source.decode("utf-16")
        tree = compile(self.source, self.name, "exec", _ast.PyCF_ONLY_AST)
        imports = Imports(spec["imports"] or [], spec["strict"], self.warnings)
        imports.check_tree(tree)

        # dataclasses and typing look a class's module up by name.
        module = type(sys)("__main__" if spec["main"] else "__resolver__")
        sys.modules[module.__name__] = module
        self.namespace = vars(module)
        available = {name: value for name, value in vars(builtins).items() if name not in ABSENT}
        self.namespace["__builtins__"] = dict(available, __import__=imports.guarded)
        given = None
        if parts is not None:
            given = self.namespace["rows"] = []
            for part in parts:
                given += json.loads(part)

        if spec["main"]:
            value = encode(self.run_main(tree))
            return [f'"value":{value}', *self.variables(spec["max_variable"] or MAX_VARIABLES, given)]
        exec(compile(tree, self.name, "exec"), self.namespace)
        return []

    def run_main(self, tree):
        final = "None"
        if tree.body and isinstance(tree.body[-1], _ast.Expr):
            final = _ast.Expression(tree.body.pop().value)
        body, final = compile(tree, self.name, "exec"), compile(final, self.name, "eval")
        try:
            exec(body, self.namespace)
            return eval(final, self.namespace)
        except SystemExit as stop:
            if stop.code:
                raise

    def variables(self, limit, given):
        members, summaries, room = [], [], MAX_VARIABLES
        for name, value in list(self.namespace.items()):
            if not isinstance(name, str) or name.startswith("__") or callable(value) or type(value) is type(sys):
                continue
            if name == "rows" and given is not None and value is given:
                continue
            try:
                text = encode_within(value, min(limit, room))
                if text is not None:
                    members.append(f"{encode(name)}:{text}")
                    room -= len(members[-1])
                    continue
                summaries.append(encode(summarise(name, value)))
            except Exception:
                continue
            if room < limit or limit == MAX_VARIABLES:  # the caller did not ask for this
                self.warnings.append(f"the variable {name} is too large to return")
        return ['"variables":{' + ",".join(members) + "}", '"summaries":[' + ",".join(summaries) + "]"]

    def call(self, spec):
        function = self.namespace.get(spec["function"])
        if not callable(function):
            defined = [name for name, value in self.namespace.items() if type(value) is type(encode)]
            raise NameError(f"there is no function {spec['function']!r}; the code defines: {', '.join(defined) or 'none'}")
        kwargs = spec.get("kwargs") or {}
        if "batch" not in spec:
            return ['"value":' + encode(function(*spec.get("args") or (), **kwargs))]
        rows = []
        for args in spec["batch"]:
            try:
                if type(args) is not list:
                    raise TypeError("each row of a batch must be a list of arguments")
                rows.append('{"value":' + encode(function(*args, **kwargs)) + "}")
            except BaseException as error:
                rows.append('{"error":' + encode(self.summary(error)) + "}")
        return ['"rows":[' + ",".join(rows) + "]"]

    def summary(self, error):
        where, step = "", error.__traceback__
        while step:
            if step.tb_frame.f_code.co_filename == self.name:
                where = f" (line {step.tb_lineno})"
            step = step.tb_next
        return f"{type(error).__name__}: {message_of(error)}{where}"

    def traceback(self, error):
        import importlib.util
        import linecache
        import traceback

        try:
            text = self.source if isinstance(self.source, str) else importlib.util.decode_source(self.source)
        except (SyntaxError, ValueError):
            text = ""
        linecache.cache[self.name] = (len(text), None, [line + "\n" for line in text.split("\n")], self.name)
        report = traceback.TracebackException.from_exception(error)
        pending = [report]
        for part in pending:
            part.stack[:] = [frame for frame in part.stack if frame.filename == self.name]
            pending += filter(None, [part.__cause__, part.__context__, *(getattr(part, "exceptions", None) or ())])
        return excerpt("".join(report.format()).rstrip(), MAX_TRACEBACK)

    def describe(self, error):
        self.reserve = None
        message = message_of(error)
        try:
            report = self.traceback(error)
        except Exception:
            report = self.summary(error)
        if type(error) is NameError and any(f"name {name!r} is not" in message for name in ABSENT):
            report += "\nThat builtin is absent from restricted Python; general Python goes through run_command."
        return {"type": type(error).__name__, "message": message, "traceback": report, "refused": type(error) is ImportRefused}

    def answer(self, request, parts):
        members = []
        try:
            if "program" in request:
                members = self.load(request["program"], parts)
            if "call" in request:
                members = self.call(request["call"])
        except BaseException as error:
            members = ['"error":' + encode(self.describe(error))]
        members.append('"warnings":' + encode(self.warnings))
        self.warnings.clear()
        return "{" + ",".join(members) + "}\n"


def take_streams():
    streams = open(os.dup(0), "rb"), open(os.dup(1), "wb"), os.dup(2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return streams


def prepare(setup):
    for directory in setup["packages"] or ():
        __import__("site").addsitedir(directory)
    for module in setup["preload"] or ():
        __import__(module)


def main():
    setup = json.loads(sys.argv.pop())
    if setup["parent"]:
        prepare(setup)
        exec(setup["parent"], {})  # it returns only in a fork
        requests, replies, printed = take_streams()
    else:
        requests, replies, printed = take_streams()
        prepare(setup)
    program = Program()

    reply = "{}\n"  # the first one says that the process is ready
    while True:
        replies.write(reply.encode("utf-8", "backslashreplace"))  # a lone surrogate becomes its JSON escape
        replies.flush()
        line = requests.readline()
        if not line:
            os._exit(0)
        request = json.loads(line)
        parts = itertools.islice(requests, request["parts"]) if "parts" in request else None
        reply = program.answer(request, parts)
        for _ in parts or ():  # after an error, the server is still sending them
            pass
        os.write(printed, request["marker"].encode())  # all that this request printed is before it


main()
