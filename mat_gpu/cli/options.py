"""The options that make up `Settings`, shared by every command that draws or scores."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import typer

from mat_gpu.cli.console import fail
from mat_gpu.settings import DEFAULTS, Settings

DEVICE_HELP = "cpu, cuda or cuda:N; auto is a GPU if one is visible."
#: field -> (panel, help)
_FIELDS = {
    "size": ("Size", "Resize the shorter side."),
    "aspect": ("Size", "Shape after resizing."),
    "method": ("Photos", "The edge detector."),
    "sigma": ("Photos", "Canny's smoothing, in pixels."),
    "edge_model": ("Photos", "OpenCV's model file for structured_forest."),
    "feature": ("Photos", "What to trace."),
    "low": ("Photos", "Response that all ink exceeds."),
    "high": ("Photos", "Response that part of each stroke exceeds."),
    "ink": ("Drawings", "Ink against the paper."),
    "ink_level": ("Drawings", "Share of a stroke's contrast that ink exceeds."),
    "outline_solids": ("Drawings", "Turn filled regions into outlines."),
    "window": ("Scores", "Axis points on either side."),
    "threshold": ("Scores", "Flux that a medial point exceeds."),
}


def option(text: str, *names: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def given_settings(context: typer.Context) -> dict[str, Any]:
    """The fields that the user named, even at their defaults."""
    sources = {name: context.get_parameter_source(name) for name in _FIELDS}
    return {name: context.params[name] for name, s in sources.items() if s and s.name != "DEFAULT"}


def with_settings(
    defaults: Settings = DEFAULTS,
    panels: tuple[str, ...] = ("Size", "Photos", "Drawings", "Scores"),
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's `settings` parameter with an option for each field in the `panels`."""
    kinds = get_type_hints(Settings)
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=getattr(defaults, name),
            annotation=Annotated[kinds[name], option(text, panel=panel)],
        )
        for name, (panel, text) in _FIELDS.items()
        if panel in panels
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapped(**given: Any) -> None:
            try:
                settings = defaults.replace(**{p.name: given.pop(p.name) for p in added})
            except ValueError as error:
                fail(error)
            command(settings=settings, **given)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        wrapped.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {p.name: p.annotation for p in own + added}
        return wrapped

    return decorate
