"""Running a .py file, to take a problem from its variables. They have the names of scipy's arguments."""

import inspect
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.phrases import listed
from ...core.spec import Spec
from .arguments import curve_spec, function_spec
from .calls import Entrusted

BUNDLED = {f"example:{path.stem}": path for path in Path(__file__).with_name("examples").glob("[!_]*.py")}
FUNCTION = ("args", "jac", "hess", "bounds", "names")
CURVE = ("xdata", "ydata", "p0", "sigma", "absolute_sigma", "bounds", "jac", "names")


def split(target: str) -> tuple[Path, str]:
    """FILE.py or FILE.py:NAME."""
    file, colon, name = target.rpartition(":")
    return (Path(file), name) if colon and name.isidentifier() else (Path(target), "")


def named_file(spec: Spec) -> Path | None:
    path = split(spec.formula)[0]
    return path if spec.model.casefold() == "python" and path.suffix.lower() == ".py" else None


def run_file(target: str) -> Spec:
    """This runs the user's code, so it is only for a user who has asked for just that."""
    path, name = split(target)
    if not (path.is_file() and path.suffix.lower() == ".py"):
        raise InputError(f"There is no Python file called {path}.")
    path = path.resolve()
    scope = _executed(path)
    own = [
        key
        for key, value in scope.items()
        if inspect.isfunction(value) and value.__globals__ is scope and key not in ("jac", "hess", "main")
    ]
    if not name and (likely := [key for key in own if key in ("fun", "f")] or own) and len(likely) == 1:
        [name] = likely
    if not callable(function := scope.get(name)):
        choice = f"It has {listed(own, 12)}." if own else "It defines none."
        raise InputError(f"Say which function of {path.name} to use, as in {path.name}:NAME. {choice}")
    if "xdata" in scope and "ydata" in scope:
        spec = curve_spec(function, **{key: scope[key] for key in CURVE if key in scope})
    elif "x0" in scope or "names" in scope:
        spec = function_spec(
            function, scope.get("x0"), **{key: scope[key] for key in FUNCTION if key in scope}
        )
    else:
        raise InputError(f"{path.name} must set a start x0 for {name}; or xdata and ydata, if it is a curve.")
    assert isinstance(spec.formula, Entrusted)
    return replace(spec, formula=Entrusted(f"{path}:{name}", spec.formula.code))


def _executed(path: Path) -> dict[str, Any]:
    """As an import would, so that a block under `if __name__ == "__main__"` is left alone."""
    scope: dict[str, Any] = {"__name__": __name__, "__file__": str(path)}
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), scope)
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        told = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
        raise InputError(f"{path.name} failed when it was run.\n{told}") from error
    finally:
        sys.path.remove(str(path.parent))
    sys.path.append(str(path.parent))  # It may import its neighbours later, but must not hide our libraries.
    return scope
