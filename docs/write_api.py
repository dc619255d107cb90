"""Writes api.md from the signatures and docstrings of every public name."""

import inspect
from importlib import import_module
from pathlib import Path

MODULES = [
    "qfr",
    "qfr.linalg",
    "qfr.imaging",
    "qfr.faces",
    "qfr.optimize",
    "qfr.optimize.assignment",
    "qfr.matching",
    "qfr.matching.graphs",
    "qfr.circuits",
    "qfr.execution",
    "qfr.studies.plots",
    "qfr.studies.reports",
    "qfr.studies.datasets",
]


def reference():
    parts = ["# API reference\n\n`python docs/write_api.py` writes this page from the docstrings."]
    seen = set()
    for name in MODULES:
        module = import_module(name)
        parts.append(f"## {name}")
        for public in module.__all__:
            item = getattr(module, public)
            if id(item) not in seen:
                seen.add(id(item))
                parts += entry(public, item)
    return "\n\n".join(parts) + "\n"


def entry(name, item):
    if not callable(item):
        return [f"### {name}", f"A dictionary with the keys {', '.join(item)}."]
    errors = inspect.isclass(item) and issubclass(item, Exception)
    text = ("" if errors else f"{name}{signature(item)}\n\n") + inspect.cleandoc(item.__doc__ or "")
    members = [
        f"- `{member}{signature(function) if inspect.isfunction(function) else ''}` "
        f"{inspect.cleandoc(function.__doc__ or '').partition(chr(10))[0]}".rstrip()
        for member, value in (vars(item).items() if inspect.isclass(item) else ())
        for function in [getattr(value, "__func__", value)]
        if member[0] != "_" and (inspect.isfunction(function) or isinstance(function, property))
    ]
    return [f"### {name}", f"```text\n{text.strip()}\n```", *["\n".join(members)] * bool(members)]


def signature(function):
    """Names and plain defaults. Annotations print differently from one version to the next."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        plain = default is parameter.empty or isinstance(default, int | float | str | None)
        bare = parameter.replace(annotation=parameter.empty, default=default if plain else ...)
        parameters += [bare] * (parameter.name not in ("self", "cls"))
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference())
