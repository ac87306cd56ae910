"""Solutions and factors of matrices: by kernels for stacks of small ones, or else by LAPACK."""
