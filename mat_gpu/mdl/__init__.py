"""Recover-and-select by minimum description length (Solina and Leonardis 1998)."""

from mat_gpu.mdl.chains import Arc, ChainPieces, Line, describe_chain, describe_chains
from mat_gpu.mdl.description import Description

__all__ = ["Arc", "ChainPieces", "Description", "Line", "describe_chain", "describe_chains"]
