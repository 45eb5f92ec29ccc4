"""Writes one fused C++ kernel for each pipeline, out of the pieces in kernels/."""
