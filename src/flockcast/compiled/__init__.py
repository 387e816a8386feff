"""What the numba kernels are built from: vectors, elementary functions, random numbers and the cache."""
