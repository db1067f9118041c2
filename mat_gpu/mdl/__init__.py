"""Recover-and-select by minimum description length (Solina and Leonardis 1998)."""

from mat_gpu.mdl.chains import Arc, ChainPieces, Line, describe_chain, describe_chains
from mat_gpu.mdl.description import Description
from mat_gpu.mdl.dots import Dot, Row, describe_dots
from mat_gpu.mdl.figures import plot
from mat_gpu.mdl.model import Model, Shape
from mat_gpu.mdl.patches import Biquadric, ConstantPatch, Plane
from mat_gpu.mdl.range_images import describe_range
from mat_gpu.mdl.scales import Sweep, sweep
from mat_gpu.mdl.selection import Candidate, select
from mat_gpu.mdl.signals import Constant, Linear, describe_signal
from mat_gpu.mdl.solid_fitting import describe_cloud, fit_superquadric
from mat_gpu.mdl.superquadric import Superquadric
from mat_gpu.mdl.task import Search, Task

__all__ = [
    "Arc",
    "Biquadric",
    "Candidate",
    "ChainPieces",
    "Constant",
    "ConstantPatch",
    "Description",
    "Dot",
    "Line",
    "Linear",
    "Model",
    "Plane",
    "Row",
    "Search",
    "Shape",
    "Superquadric",
    "Sweep",
    "Task",
    "describe_chain",
    "describe_chains",
    "describe_cloud",
    "describe_dots",
    "describe_range",
    "describe_signal",
    "fit_superquadric",
    "plot",
    "select",
    "sweep",
]
