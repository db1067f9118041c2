"""Write docs/api/ from the docstrings. A test fails while those pages are out of date."""

import dataclasses
import functools
import importlib
import inspect
import re
from pathlib import Path

import mat_gpu

FOLDER = Path(__file__).parents[1] / "docs" / "api"
MODULES = ("mat_gpu", "mat_gpu.contours", "mat_gpu.mdl", "mat_gpu.datasets", "mat_gpu.transforms")


class Shown(str):
    __repr__ = str.__str__


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("mat_gpu")


def default_of(parameter):
    """A long default, such as a whole Settings, is shown by its type."""
    value = parameter.default
    if value is parameter.empty or (len(repr(value)) <= 45 and " at 0x" not in repr(value)):
        return value
    return Shown(f"{type(value).__name__}(...)" if dataclasses.is_dataclass(value) else "...")


def call(name, function):
    parameters = [
        p.replace(annotation=p.empty, default=default_of(p))
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls")
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def prose(thing):
    """Its own docstring, with the examples fenced."""
    paragraphs = inspect.cleandoc(thing.__doc__ or "").split("\n\n")
    return "\n\n".join(f"```pycon\n{p}\n```" if p.startswith(">>>") else p for p in paragraphs)


def members(kind):
    """A line for each commented field, and each property and documented method."""
    lines = {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        for comment, name in re.findall(r"((?:    #: .*\n)+)    (\w+)", inspect.getsource(base)):
            lines[name] = f"`.{name}`", comment.replace("#:", "")
        for name, member in vars(base).items():
            if isinstance(member, property | functools.cached_property):
                lines[name] = f"`.{name}`", member.__doc__
            elif inspect.isfunction(function := getattr(member, "__func__", member)):
                text = function.__doc__ or lines.get(name, (None, None))[1]
                lines |= {name: (call(f".{name}", function), text)} if text else {}
    return "\n".join(
        f"- {label}" + (": " + " ".join(text.split(">>>")[0].split()) if text else "")
        for name, (label, text) in lines.items()
        if not name.startswith("_")
    )


def entry(name, thing):
    if not callable(thing):
        return [f"`{tuple(thing)}`"]
    if not inspect.isclass(thing):
        return [call(name, thing), prose(thing)]
    maker = thing if issubclass(thing, tuple) else thing.__init__
    made = [call(name, maker)] if is_ours(maker) and not issubclass(thing, Exception) else []
    return [*made, prose(thing), members(thing)]


def page(module_name):
    module = importlib.import_module(module_name)
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", None) == module_name]
    parts = [f"# `{module_name}`", prose(module), "<!-- Written by scripts/api_reference.py. -->"]
    for name in sorted(getattr(module, "__all__", own), key=str.lower):
        if name.startswith("_"):
            continue
        thing = getattr(module, name)
        if module is not mat_gpu and thing is getattr(mat_gpu, name, None):
            parts += [f"## {name}", f"See [`mat_gpu.{name}`](mat_gpu.md#{name.lower()})."]
        else:
            parts += [f"## {name}", *entry(name, thing)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    for module_name in MODULES:
        (FOLDER / f"{module_name}.md").write_text(page(module_name), encoding="utf-8")
