"""Newtonscope's command line. Everything heavy is imported only once it is needed."""

import argparse
import atexit
import gc
import io
import json
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

lazy from pandas import DataFrame

lazy from datasets import EXAMPLES, FileError, Reading, check_output, read_table, write_file
lazy from datasets.overrides import add_reading_flags
lazy from gui.app.launch import has_display, start_qt
lazy from gui.app.session import Appearance, interact, take_screenshot
lazy from gui.export.figure import writer_for
lazy from gui.export.report import report
lazy from gui.export.sharing import as_csv
lazy from gui.state.opening import VIEWS, Request, example_named, open_document
lazy from solvers import CURVES, METHODS, MODELS, InputError, Spec, fit_spec, propose, pruned, with_curve
lazy from solvers.answers import TABLES
lazy from solvers.core.spec import TEXTS, flag
lazy from solvers.models import model_named
lazy from solvers.models.parts.model import Option
lazy from solvers.result import Result

COMMANDS = """\
commands:
  newtonscope [FILE] [options]      open the window on that problem and run it
  newtonscope fit [FILE] [options]  the same run and diagnosis in the terminal
  newtonscope examples              list the examples
  newtonscope curves                list the named curves
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    spare_cores()
    atexit.register(gc.freeze)  # A last collection of garbage would take a tenth of a small fit's time.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return run(list(sys.argv[1:] if arguments is None else arguments))
    except (InputError, FileError) as error:
        message = str(error)
    except MemoryError:
        message = "This passes the limit of the memory here. Use fewer rows or terms."
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or it fails again, at exit.
        if isinstance(error, BrokenPipeError):  # As under `| head`.
            return 141
        message = f"{error.filename or 'Cannot write'}: {error.strerror}."
    print(f"newtonscope: error: {message}", file=sys.stderr)
    return 2


def run(words: list[str]) -> int:
    match words:
        case ["examples", *_]:
            examples = [(x.group, x.name, x.title) for x in EXAMPLES.values()]
            return show_list(examples, "Open one with: newtonscope --example NAME")
        case ["curves", *_]:
            curves = [(x.field, x.name + ":N" * x.repeats, x.summary) for x in CURVES.values()]
            return show_list(curves, 'Fit one with: newtonscope fit FILE --curve NAME --formula "y ~ x"')
        case ["fit", *rest]:
            return fit(parse(rest, window=False))
    return open_window(parse(words, window=True))


def spare_cores() -> None:
    """Before numpy loads. Given every core, BLAS's threads starve the window and stall on any other work.

    They spin while they wait. Our own threads sleep, and so may have all the cores.
    """
    half = str(max(1, (os.cpu_count() or 1) // 2))
    for library in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(library, os.environ.get("OMP_NUM_THREADS", half))


def parse(words: list[str], window: bool) -> argparse.Namespace:
    parser = Parser(
        "newtonscope" if window else "newtonscope fit",
        usage="%(prog)s [FILE] [options]",
        description="Watch Newton's method fit your model, and learn why when it fails.",
        epilog=COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a table, or a .nscope project")
    add = parser.add_argument_group("the problem").add_argument
    add("--example", metavar="NAME", help="a bundled problem; other options override its settings")
    add("--python", metavar="FILE.py[:NAME]", help="run that file, and fit the function in it")
    add("--fresh", action="store_true", help="take only the data from the example or project")
    add("--model", help=", ".join(MODELS))
    add("--formula", help='such as "y ~ x + g" or "y ~ a*exp(b*x)"')
    add("--curve", metavar="NAME[:N]", help='a named curve, on the columns of a formula such as "y ~ x"')
    add("--method", help=", ".join(["auto", *METHODS]))
    setting = partial(add, action="append", default=[], type=name_and_value, metavar="NAME=VALUE")
    setting("--start", help="others start automatically")
    setting("--fix", help="hold a parameter at a value")
    setting("--bound", type=name_and_bounds, metavar="NAME=LOW:HIGH", help="either side may be empty")
    add("--exclude", action="append", metavar="ROWS", help="rows to leave out, counted from 1, such as 3,17")
    add("--where", metavar="CONDITION", help="use only the rows that meet it, such as 'dose > 0'")
    add("--max-iter", metavar="N", help="the iteration limit")
    add("--tol", help="stop when the next step is this small, relative to the fit, such as 1e-10")
    add("--seed", metavar="N", help="of the search for starts")

    add = parser.add_argument_group("further answers").add_argument
    add("--by", metavar="COLUMN", help="a separate fit for each level")
    add("--against", metavar="FORMULA", help="compare with this model, on the same rows")
    add("--predict", type=Path, metavar="TABLE", help="the response at these rows")
    add("--invert", type=Path, metavar="TABLE", help="the x at which the curve gives each of these responses")
    add("--robust", action="store_true", default=None, help="standard errors that allow for unequal scatter")

    add = parser.add_argument_group("options of some models").add_argument
    for name, option in model_options().items():
        users = ", ".join(model.name for model in MODELS.values() if name in option_names(model.name))
        choices = f": {', '.join(option.choices)}" if option.choices else ""
        kind: Any = {"action": "store_true"} if option.kind == "switch" else {"metavar": option.kind.upper()}
        add(flag(name), default=None, help=f"{option.help}{choices} ({users})", **kind)
    add_reading_flags(parser)

    add = parser.add_argument_group("output").add_argument
    if window:
        add("--screenshot", type=Path, metavar="OUT.png", help="save the finished window and exit")
        add("--view", choices=VIEWS, help="the tab to show")
        add("--theme", choices=("light", "dark"), help="by default, the system's")
        add("--size", type=window_size, metavar="WxH", help="of the window, such as 1366x768")
    else:
        add("--json", action="store_true", help="print the result as JSON")
        add("--trace", type=Path, metavar="OUT.csv", help="write one row per iterate")
        many, tables = partial(add, action="append", default=[]), ", ".join(TABLES)
        many("--csv", type=csv_output, metavar="WHAT=OUT.csv", help=f"write a table: {tables}")
        add("--save", type=Path, metavar="OUT.nscope", help="write the project")
        add("--report", type=Path, metavar="OUT.html", help="write a self-contained report")
        add("--figure", type=Path, metavar="OUT.pdf", help="write a figure for a paper: .pdf, .svg or .png")
        many("--look", type=look_setting, metavar="NAME=VALUE", help="of the figure, such as width=120")

    # argparse would take a formula such as -x^2 for a flag.
    for index in reversed(range(len(words) - 1)):
        if words[index] in ("--formula", "--against", "--cumulant") and not words[index + 1].startswith("--"):
            words[index : index + 2] = ["=".join(words[index : index + 2])]
    flags = parser.parse_args(words)
    if flags.file and flags.example:
        parser.error("give a file or --example, not both")
    return flags


def model_options() -> dict[str, Option]:
    """Where models share a name, the first one's wording."""
    return {option.name: option for model in reversed(MODELS.values()) for option in model.options}


def option_names(model: str) -> set[str]:
    return {option.name for option in model_named(model).options}


def name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")  # A parameter's name may hold one too.
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} lacks '='. Write it as NAME=VALUE")
    return name.strip(), value


def name_and_bounds(text: str) -> tuple[str, list[str]]:
    name, equals, sides = text.rpartition("=")
    if not equals or sides.count(":") != 1:
        raise argparse.ArgumentTypeError(
            f"{text} needs '=' and one ':', as in b=0:1, or b=0: for no upper bound"
        )
    return name.strip(), sides.split(":")


def look_setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")  # A title may hold one too.
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} lacks '='. Write it as NAME=VALUE")
    return name.strip().replace("-", "_"), value


def csv_output(text: str) -> tuple[str, Path]:
    what, _, path = text.partition("=")
    if what not in TABLES or not path:
        raise argparse.ArgumentTypeError(f"write WHAT=OUT.csv, where WHAT is one of {', '.join(TABLES)}")
    return what, Path(path)


def window_size(text: str) -> tuple[int, int]:
    width, height = map(int, text.lower().split("x"))
    return width, height


def edited(flags: argparse.Namespace, spec: Spec | None, frame: DataFrame | None) -> Spec:
    """The flags laid over an example's or project's spec, or over a proposal for the table."""
    spec = problem(flags, None if flags.fresh else spec, frame)
    given = {name: value for name, value in vars(flags).items() if value is not None}
    changes = {x: given[x] for x in ("method", "max_iter", "tol", "seed", "robust", *TEXTS) if x in given}
    changes |= {name: read_table(given[name]) for name in ("predict", "invert") if name in given}
    changes |= {name: getattr(spec, name) | dict(given[name]) for name in ("start", "fix", "bound")}
    if flags.exclude:
        if frame is None:
            raise InputError("--exclude names rows of a table, but there is none. Leave it out.")
        changes["exclude"] = " ".join(flags.exclude).replace(",", " ").split()
    return replace(spec, **changes).with_options(
        **{x: given[x] for x in sorted(model_options()) if x in given}
    )


def problem(flags: argparse.Namespace, spec: Spec | None, frame: DataFrame | None) -> Spec:
    """With the model and formula asked for, and whatever still applies to them of the spec's settings."""
    model, formula = flags.model and model_named(flags.model).name, flags.formula
    if flags.curve:
        spec = spec or propose(frame, "nonlinear")
        return with_own_options(
            with_curve(replace(spec, formula=formula or spec.formula), flags.curve, frame)
        )
    if spec is not None:
        changed = replace(spec, model=model or spec.model, formula=formula or spec.formula)
        return spec if changed == spec else pruned(with_own_options(changed), frame)
    if formula is None:
        return propose(frame, model)
    if not model and frame is not None:
        raise InputError(f"Say which model the formula is for, with --model: {', '.join(MODELS)}.")
    return Spec(model or "function", formula)


def with_own_options(spec: Spec) -> Spec:
    return replace(spec, options={x: spec.options[x] for x in spec.options if x in option_names(spec.model)})


def requested(flags: argparse.Namespace) -> Request:
    example = flags.example and example_named(flags.example).name
    request = Request(flags.file, example, python=flags.python, reading=Reading.from_flags(flags))
    new_rows = tuple(path.absolute() for path in (flags.predict, flags.invert) if path)
    return replace(request, edit=partial(edited, flags), also_read=new_rows)


def table_arguments(request: Request) -> list[str]:
    """Those that name the table alone, to which a remedy adds its own."""
    if request.python:
        return [f"--python={request.python}"]
    if request.file is None:
        words = ["--example", request.example, "--fresh"] if request.example else []
    else:
        name = f".{os.sep}{request.file}" if str(request.file).startswith("-") else str(request.file)
        words = [name, "--fresh"] if request.project else [name]
    return [*words, *request.reading.arguments()]


def fit(flags: argparse.Namespace) -> int:
    if not (flags.file or flags.example or flags.python) and flags.formula is None:
        raise InputError("There is nothing to fit. Give a file, --example NAME, or --formula for a function.")
    request = requested(flags)
    document = open_document(request).restyled(**dict(flags.look))
    if request.project and document.code and not flags.python:
        raise InputError(
            f"This project names {document.code}, and never runs code by itself. {document.saved_run} "
            f"If you trust that file, add --python {document.spec.formula}"
        )
    # What each output will hold. All are checked before the fit, and made before any is written.
    makers: list[tuple[Path, Callable[[Result], bytes]]] = [
        (path, partial(as_csv, what)) for what, path in [("iterates", flags.trace), *flags.csv] if path
    ]
    if flags.report or flags.figure:
        start_qt(offscreen=True)
    if flags.report:
        makers.append((flags.report, lambda result: report(result, document.table, document.look)))
    if flags.figure:
        draw = writer_for(flags.figure)
        makers.append((flags.figure, lambda result: draw(result, document.look)))
    inputs, paths = document.inputs(request.project), [path for path, _ in makers]
    if len(every := [path.resolve() for path in (*paths, flags.save) if path]) > len(set(every)):
        raise InputError("Two outputs name the same file. Give each its own.")
    for path in paths:
        check_output(path, inputs)
    source = table_arguments(request) if document.table or flags.python else []
    try:
        result = fit_spec(document.frame, document.spec, source=source, progress=show_progress)
    finally:
        show_progress("")
    contents = {path: make(result) for path, make in makers}
    if flags.save:  # It alone may replace the project that was read.
        replace(document, spec=result.run.spec).save(flags.save, request.project, result)
    for path, content in contents.items():
        write_file(path, content, inputs)
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if flags.json else result, flush=True)
    return int(result.verdict != "converged")


def show_progress(news: str) -> None:
    """On a terminal's last line, over the news before."""
    if sys.stderr.isatty():
        width = min(shutil.get_terminal_size().columns - 1, 80)
        print(f"{news:{width}.{width}}", end="\r", file=sys.stderr, flush=True)


def open_window(flags: argparse.Namespace) -> int:
    needs_data = not flags.model or model_named(flags.model).needs_data
    if needs_data and not (flags.example or flags.file or flags.python or flags.formula):
        flags.example = "crabs"
    request = requested(flags)
    start_qt(offscreen=bool(flags.screenshot) and not (flags.view == "3d" and has_display()))
    appearance = Appearance(flags.view, flags.size, flags.theme)
    if flags.screenshot:
        return take_screenshot(request, appearance, flags.screenshot)
    return interact(request, appearance)


def show_list(entries: Sequence[tuple[str, str, str]], advice: str) -> int:
    """Each entry is a heading, a name and a description."""
    width = max(len(name) for _, name, _ in entries)
    for heading in dict.fromkeys(group for group, _, _ in entries):
        lines = (f"  {name:{width}}  {about}" for group, name, about in entries if group == heading)
        print(heading, *lines, "", sep="\n")
    print(advice, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
