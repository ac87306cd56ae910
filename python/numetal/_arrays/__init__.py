"""The Array class, its dtypes and its strides."""
