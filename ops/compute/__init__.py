"""Numbers: fast kernels, the tap-by-tap gather, number formats and samples."""
