"""Line drawings, medial axes and contour scores, on the CPU and on CUDA."""

from mat_gpu.contours import Contours, read_contours, trace
from mat_gpu.devices import DeviceError
from mat_gpu.drawing.detect import looks_like_drawing
from mat_gpu.drawing.ink import as_ink, read_drawing
from mat_gpu.drawing.photo import line_drawing, logical_linear
from mat_gpu.drawing.solids import outline
from mat_gpu.image_files import ImageError, read_image
from mat_gpu.medial.axis import MedialAxis, medial_axis
from mat_gpu.medial.fields import average_outward_flux, distance_transform
from mat_gpu.medial.scores import MEASURES, ContourScores, contour_scores
from mat_gpu.plotting import plot
from mat_gpu.result_files import load_scores, save_scores
from mat_gpu.settings import Settings
from mat_gpu.threads import get_threads, set_threads

__version__ = "0.3.0"

__all__ = [
    "MEASURES",
    "ContourScores",
    "Contours",
    "DeviceError",
    "ImageError",
    "MedialAxis",
    "Settings",
    "as_ink",
    "average_outward_flux",
    "contour_scores",
    "distance_transform",
    "get_threads",
    "line_drawing",
    "load_scores",
    "logical_linear",
    "looks_like_drawing",
    "medial_axis",
    "outline",
    "plot",
    "read_contours",
    "read_drawing",
    "read_image",
    "save_scores",
    "set_threads",
    "trace",
]
