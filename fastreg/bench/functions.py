"""The one way to name a function: FILE.py:NAME or MODULE:NAME, with literal options in brackets."""

import ast
import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from fastreg.bench.cases import Absent, Complaint
from fastreg.bench.results import ContenderInfo

_SPEC = re.compile(r"(?P<source>.+?):(?P<call>(?P<name>[^\W\d][\w.]*)\s*(?P<options>\(.*\))?)", re.DOTALL)


class WrongSignature(Complaint, TypeError):
    """A function cannot take the arguments that it would be given."""


@dataclass(frozen=True)
class FunctionSpec:
    source: str  # a file or a module
    name: str
    options: dict[str, Any]
    call: str  # the name with its options, as they were written

    @property
    def is_file(self) -> bool:
        return self.source.endswith(".py")


def parse(text: str) -> FunctionSpec:
    match = _SPEC.fullmatch(text.strip())
    if not match:
        raise ValueError(
            f"{text!r} names no function; write FILE.py:FUNCTION or MODULE:FUNCTION, such as fit.py:solve"
        )
    try:
        call = ast.parse(f"f{match['options'] or '()'}", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
            raise ValueError
        options = {keyword.arg or "": ast.literal_eval(keyword.value) for keyword in call.keywords}
        if "" in options:
            raise ValueError
    except (SyntaxError, ValueError):
        raise ValueError(
            f'the options of {text!r} must be named literals, as in fit.py:solve(driver="gelsy", rcond=1e-9)'
        ) from None
    return FunctionSpec(match["source"], match["name"], options, match["call"])


def import_file(path: Path) -> ModuleType:
    """Import a file as part of its package, if it has one, and so that its own imports work."""
    path = path.absolute()
    top = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    parts = path.relative_to(top).with_suffix("").parts
    if top != path.parent and all(part.isidentifier() for part in parts):
        sys.path.insert(0, str(top))
        sys.path.append(str(path.parent))
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    sys.path.insert(0, str(path.parent))
    # A file named like a loaded module, such as random.py, must not replace that module.
    name = f"{path.stem}_file" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import(spec: FunctionSpec) -> ModuleType:
    if spec.is_file:
        path = Path(spec.source).expanduser()
        if not path.is_file():
            raise Absent(f"{spec.source} does not exist; check the path")
        return import_file(path)
    sys.path.insert(0, str(Path.cwd()))
    try:
        return importlib.import_module(spec.source)
    except ModuleNotFoundError as error:
        if f"{spec.source}.".startswith(f"{error.name}."):
            raise Absent(f"there is no module named {spec.source}") from None
        raise


def load(text: str) -> Callable[..., Any]:
    """The function or class that `text` names, with its options bound."""
    spec = parse(text)
    found: Any = _import(spec)
    for name in spec.name.split("."):
        found = getattr(found, name, None)
    if not callable(found):
        raise Absent(f"{spec.source} has no function named {spec.name!r}; check the name after the colon")
    return partial(found, **spec.options) if spec.options else found


def unwrapped(function: Callable[..., Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function behind bound options, and those options."""
    if isinstance(function, partial) and not function.args:
        return function.func, function.keywords
    return function, {}


def check_signature(
    function: Callable[..., Any], label: str, arguments: Sequence[str] = (), keywords: Sequence[str] = ()
) -> None:
    """Refuse a function that cannot be called with arguments of these names."""
    target, options = unwrapped(function)
    try:
        signature = inspect.signature(target)
    except (TypeError, ValueError):  # compiled functions need not declare one
        return
    named = dict.fromkeys([*keywords, *options])
    try:
        signature.bind(*arguments, **named)
    except TypeError as error:
        wanted = ", ".join([*arguments, *(f"{name}=..." for name in named)])
        raise WrongSignature(f"{label} is called as f({wanted}), but takes {signature}: {error}") from None


def describe(function: Callable[..., Any], call: str = "") -> ContenderInfo:
    """The first line of its docstring, and its source if it has any."""
    target, _ = unwrapped(function)
    try:
        source = inspect.getsource(target)
    except (OSError, TypeError):
        source = ""
    return ContenderInfo((inspect.getdoc(target) or "").partition("\n")[0], call, source)
