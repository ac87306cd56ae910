"""Annotations under the names of `numpy.typing`: `ArrayLike`, `DTypeLike` and `NDArray`."""

from typing import TYPE_CHECKING, Any, TypeVar

from numetal._arrays.array import Array

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike
    from typing_extensions import TypeAliasType

    _Scalar = TypeVar("_Scalar")
    NDArray = TypeAliasType("NDArray", Array, type_params=(_Scalar,))
else:
    NDArray = Array

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import numpy.typing  # Here, since it takes milliseconds.

        return getattr(numpy.typing, name)
