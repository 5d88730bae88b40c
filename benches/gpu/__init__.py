"""PyTorch's side of the GPU benchmark, and the table of both sides. `kernels/gpu/run` drives it."""
