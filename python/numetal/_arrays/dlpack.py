"""Exporting Arrays through DLPack, as host memory."""

from typing import TYPE_CHECKING, Any

from numetal._runtime import memory

if TYPE_CHECKING:
    from numetal._arrays.array import Array

_DLPACK_CPU = (1, 0)  # DLPack's device type kDLCPU, and device number 0.


def export_capsule(
    self: "Array",
    *,
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if copy is False and self.storage == "private":
        raise BufferError("an array in private storage can only be exported as a copy")
    host = memory.snapshot(self) if copy else self.numpy()
    return host.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)


def exported_device(self: "Array") -> tuple[int, int]:
    return _DLPACK_CPU
