"""Writes the MSL of the kernels that apply an element function to whole arrays.

The strided kernel takes any layout: each thread loops over one block of a walk. The others are for
large arrays on a GPU. The dense kernel moves contiguous operands in wide loads and stores, the
tiled kernel passes transposed ones through threadgroup memory, and the unrolled kernel takes the
rest. Sizes and strides are arguments, so a new shape seldom needs a new kernel.
src/bindings/launches/elementwise.cpp chooses among them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from numetal._runtime.grids import GROUP_SIZE

ANY_STEP = 99  # As kAnyStep: the kernel reads the step from its layout.
_TILE = 32  # A tile's side, as in src/bindings/launches/walk.h.
_TILE_LANES = GROUP_SIZE // _TILE
_UNROLL = '_Pragma("clang loop unroll(full)")'
_BYTES = ("bool_byte", "char", "uchar")


class Stream(NamedTuple):
    """One operand or result that a kernel walks."""

    type: str
    # The name of its buffer parameter. An operand that is updated in place shares its result's.
    # None for a Position, which has no memory, and for the unused result of `perform`.
    pointer: str | None
    # Its step along the last axis, for a loop that fixes steps; or 1 if a tile stages it.
    detail: int


class Loop(NamedTuple):
    """What every kind of kernel needs to know, beside its element function."""

    name: str
    index_type: str
    parameters: tuple[str, ...]
    operands: Sequence[Stream]
    tables: Sequence[str]
    results: Sequence[Stream]

    @property
    def walked(self) -> list[Stream]:
        return [*self.operands, *[result for result in self.results if result.pointer]]


def _head(loop: Loop, layout_type: str, tiled: bool = False) -> str:
    """A kernel's opening, with `number`: its thread's, or its group's if it is `tiled`."""
    attribute, position = "", "uint place [[thread_position_in_grid]]"
    if tiled:
        attribute = f"[[max_total_threads_per_threadgroup({GROUP_SIZE})]]\n"
        position = (
            "uint place [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]"
        )
    parameters = "".join(f"    {parameter},\n" for parameter in loop.parameters)
    return f"""#include "elementwise/walk.metal"
typedef {loop.index_type} Index;
{attribute}kernel void {loop.name}(
{parameters}    constant {layout_type}& layout,
    constant Scalars& arguments,
    {position}) {{
  const uint number = uint(layout.first) + place;
  const Scalars scalars = arguments;
"""


def _apply(loop: Loop, values: list[str], places: list[str]) -> str:
    """Calls the element function on `values`, and stores each result in its place."""
    names = [f"result{number}" for number in range(len(loop.results))]
    lines = [f"{stream.type} {name};" for stream, name in zip(loop.results, names, strict=True)]
    lines.append(f"element({', '.join([*values, *loop.tables, 'scalars', *names])});")
    lines += [f"{place} = {name};" for place, name in zip(places, names, strict=False)]
    return "\n      ".join(lines)


def _walk_parts(
    loop: Loop, axes: int, tiled: bool = False, fix_steps: bool = False
) -> tuple[str, list[str]]:
    """A kernel's opening, and each stream's element at (row, column) of block `number`."""
    streams = loop.walked
    text = _head(loop, f"Walk<Index, {len(streams)}, {axes}>", tiled)
    text += f"  const Block<Index, {len(streams)}> block = find_block(layout, number);\n"
    elements = []
    for n, stream in enumerate(streams):
        fixed = fix_steps and stream.detail != ANY_STEP
        step = stream.detail if fixed else f"layout.columns.step[{n}]"
        text += f"  const Index row_step{n} = layout.rows.step[{n}], column_step{n} = {step};\n"
        row, column = f"block.start[{n}] + row * row_step{n}", f"column * column_step{n}"
        if not stream.pointer:
            elements.append(f"{stream.type}({row} + {column})")
        elif stream.type in _BYTES and not fix_steps:
            # Apple's compiler has been reported to drop an access of one byte through two offsets.
            # Wider elements keep two, since one slowed strided loops on x86-64 by up to 40%.
            elements.append(f"{stream.pointer}[{row} + {column}]")
        else:
            elements.append(f"({stream.pointer} + ({row}))[{column}]")
    return text, elements


def strided_kernel(loop: Loop, axes: int, fix_steps: bool) -> str:
    """With `fix_steps`, short steps are compiled in, which lets a CPU vectorise a row."""
    if fix_steps:
        # A buffer that is written overlaps no other. With many, LLVM would not test that itself.
        restricted = [each.replace("* ", "* __restrict ") for each in loop.parameters]
        loop = loop._replace(parameters=tuple(restricted))
    text, elements = _walk_parts(loop, axes, fix_steps=fix_steps)
    count = len(loop.operands)
    return f"""{text}
  for (int row = 0; row < block.rows; row++) {{
    for (int column = 0; column < block.columns; column++) {{
      {_apply(loop, elements[:count], elements[count:])}
    }}
  }}
}}
"""


def tiled_kernel(loop: Loop, axes: int) -> str:
    """The staged operands are transposed: contiguous from row to row. A group reads a tile of
    each into threadgroup memory in that order, then computes along the result's rows."""
    text, elements = _walk_parts(loop, axes, tiled=True)
    staging = ""
    for n, stream in enumerate(loop.operands):
        if stream.detail:
            # The spare column puts the elements of each column in different banks. Bytes are
            # widened, because of the reported fault with two offsets (see `_walk_parts`).
            cell, element = stream.type, f"tile{n}[row][column]"
            if stream.type in _BYTES:
                cell, element = "int", f"convert<{stream.type}>({element})"
                elements[n] = f"convert<int>({elements[n]})"
            text += f"  threadgroup {cell} tile{n}[{_TILE}][{_TILE + 1}];\n"
            staging += f"      tile{n}[row][column] = {elements[n]};\n"
            elements[n] = element
    count = len(loop.operands)
    return f"""{text}
  const int tile_x = int(lane % {_TILE}u), tile_y = int(lane / {_TILE}u);
  for (int turn = 0; turn < {_TILE // _TILE_LANES}; turn++) {{
    const int row = tile_x, column = tile_y + turn * {_TILE_LANES};
    if (row < block.rows && column < block.columns) {{
{staging}    }}
  }}
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (int turn = 0; turn < {_TILE // _TILE_LANES}; turn++) {{
    const int row = tile_y + turn * {_TILE_LANES}, column = tile_x;
    if (row < block.rows && column < block.columns) {{
      {_apply(loop, elements[:count], elements[count:])}
    }}
  }}
}}
"""


def unrolled_kernel(loop: Loop, axes: int, rows: int) -> str:
    """Each thread takes one column of up to `rows` rows, and loads them all before it computes any,
    to hide the latency. Past its last row it repeats the first, so no load waits on a branch."""
    streams = loop.walked
    text = _head(loop, f"Walk<Index, {len(streams)}, {axes}>")
    text += f"  const Block<Index, {len(streams)}> block = find_column(layout, number);\n"
    loads, stores = "", ""
    for n, stream in enumerate(streams):
        text += f"  {stream.type} items{n}[{rows}];\n"
        offset = f"block.start[{n}] + row * layout.rows.step[{n}]"
        element = f"{stream.pointer}[{offset}]" if stream.pointer else f"{stream.type}({offset})"
        if n < len(loop.operands):
            loads += f"    items{n}[turn] = {element};\n"
        else:
            stores += f"      {element} = items{n}[row];\n"
    items, count = [f"items{n}[row]" for n in range(len(streams))], len(loop.operands)
    return f"""{text}
  {_UNROLL} for (int turn = 0; turn < {rows}; turn++) {{
    const int row = turn < block.rows ? turn : 0;
{loads}  }}
  {_UNROLL} for (int row = 0; row < {rows}; row++) {{
      {_apply(loop, items[:count], items[count:])}
  }}
  {_UNROLL} for (int row = 0; row < {rows}; row++) {{
    if (row < block.rows) {{
{stores}    }}
  }}
}}
"""


def dense_kernel(loop: Loop, width: int) -> str:
    """Each thread takes `width` consecutive elements, with one load for each operand. An operand
    must be contiguous, or one value that is broadcast."""
    loads, stores, packed, single = "", "", [], []
    for n, stream in enumerate(loop.walked):
        pack, start = f"Pack<{stream.type}, {width}>", f"layout.start[{n}]"
        address = f"{stream.pointer} + ({start} + first)"
        if not stream.detail:
            packed.append(f"{stream.pointer}[{start}]")
            single.append(f"{stream.pointer}[{start}]")
            continue
        packed.append(f"pack{n}.items[i]")
        single.append(f"{stream.pointer}[{start} + i]")
        if n < len(loop.operands):
            loads += f"    const {pack} pack{n} = load_pack<{width}>({address});\n"
        else:
            loads += f"    {pack} pack{n};\n"
            stores += f"    store_pack<{width}>({address}, pack{n});\n"
    count = len(loop.operands)
    return f"""{_head(loop, f"Run<Index, {len(loop.walked)}>")}
  const Index first = Index(number) * {width}, count = layout.count;
  if (first + {width} <= count) {{
{loads}    {_UNROLL}
    for (int i = 0; i < {width}; i++) {{
      {_apply(loop, packed[:count], packed[count:])}
    }}
{stores}  }} else {{
    _Pragma("clang loop unroll(disable)")
    for (Index i = first; i < count; i++) {{
      {_apply(loop, single[:count], single[count:])}
    }}
  }}
}}
"""
