"""From files to files: one photo, or a folder of them on one core, on several, or on a cluster."""

from casi.batch.folders import fill_folder
from casi.batch.options import FillOptions
from casi.batch.single import Outcome, fill_file

__all__ = ["FillOptions", "Outcome", "fill_file", "fill_folder"]
