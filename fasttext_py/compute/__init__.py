"""What every kernel stands on: compilation, SIMD, random numbers, memory and threads."""
