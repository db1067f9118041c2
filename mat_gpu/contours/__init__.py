"""Vector drawings: files, tracing, properties, stimuli, tables and figures."""

from mat_gpu.contours.junctions import Junctions
from mat_gpu.contours.model import Contours
from mat_gpu.contours.properties import PROPERTIES
from mat_gpu.contours.saving import save_contours
from mat_gpu.contours.sources import is_vector_file, read_contours, trace

__all__ = [
    "PROPERTIES",
    "Contours",
    "Junctions",
    "is_vector_file",
    "read_contours",
    "save_contours",
    "trace",
]
