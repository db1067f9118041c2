"""Vector drawings: files, tracing, properties, stimuli, tables and figures."""

from mat_gpu.contours.densities import density
from mat_gpu.contours.figures import plot_contours, plot_density, save_figure
from mat_gpu.contours.junctions import Junctions
from mat_gpu.contours.model import Contours
from mat_gpu.contours.properties import PROPERTIES
from mat_gpu.contours.saving import save_contours
from mat_gpu.contours.sources import is_vector_file, read_contours, trace
from mat_gpu.contours.stimuli import CRITERIA, Split, Stimulus, split
from mat_gpu.contours.tables import BIN_EDGES, save_table, table

__all__ = [
    "BIN_EDGES",
    "CRITERIA",
    "PROPERTIES",
    "Contours",
    "Junctions",
    "Split",
    "Stimulus",
    "density",
    "is_vector_file",
    "plot_contours",
    "plot_density",
    "read_contours",
    "save_contours",
    "save_figure",
    "save_table",
    "split",
    "table",
    "trace",
]
