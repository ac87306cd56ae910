"""Writes the IR of a CPU image's entry point, and of its loops over the threads of a group.

metal/stdlib/numetal/abi.h describes its two arguments. A kernel with no waits gets a loop for each
axis. LLVM inlines the call, and vectorises the innermost loop.

Before, the code of one thread:
    define void @numetal_entry(ptr %launch, ptr %group, i32 %x, ...)
After, inside like loops over y and z:
    thread.x.top:
      %thread.x = phi i64 [ 0, %thread.x.enter ], [ %thread.x.next, %thread.x.end ]
      call void @numetal_entry(ptr %launch, ptr %group, i32 %thread.x.narrow, ...) alwaysinline
      br label %thread.x.end
    thread.x.end:
      %thread.x.next = add nuw nsw i64 %thread.x, 1
      %thread.x.more = icmp ne i64 %thread.x.next, %size0
      br i1 %thread.x.more, label %thread.x.top, label %thread.x.exit
"""

from numetal._compiler.cpu.slots import LANES

RUN = "numetal_run"
EVERY_THREAD = -1  # kEveryThread in abi.h.
# The parameters of the code of one thread, as in NUMETAL_ENTRY in host.h.
THREAD_PARAMETERS = "ptr %launch, ptr %group, i32 %x, i32 %y, i32 %z, i32 %index"
THREAD_IDS = ("%x", "%y", "%z", "%index")

_GROUP_SIZE, _GROUP_SCRATCH, _GROUP_CONTEXT = 0, 40, 48  # Offsets in abi::Group.


def _over_group(header: str, body: str, size_metadata: str = "", axes: int = 3) -> str:
    sizes = "".join(
        f"""
  %size{axis}.at = getelementptr inbounds i8, ptr %group, i64 {_GROUP_SIZE + 4 * axis}
  %size{axis}.narrow = load i32, ptr %size{axis}.at{size_metadata}
  %size{axis} = zext i32 %size{axis}.narrow to i64"""
        for axis in range(axes)
    )
    sizes += "".join(f"\n  %size{axis} = add i64 0, 1" for axis in range(axes, 3))
    return f"""
define {header} {{
start:{sizes}
  %area = mul nuw i64 %size0, %size1
  %count = mul nuw i64 %area, %size2
  %sites.at = getelementptr inbounds i8, ptr %group, i64 {_GROUP_SCRATCH}
  %sites = load ptr, ptr %sites.at
  %context.at = getelementptr inbounds i8, ptr %group, i64 {_GROUP_CONTEXT}
  %context = load ptr, ptr %context.at
{body}
  ret void
}}
"""


def entry_point(body: str, attributes: str, size_range: str, axes: int = 3) -> str:
    """`body` starts inside a block, and sees %sites, %context, %count and %size0 to %size2. The
    sizes past the first `axes` are 1, as in every built-in kernel's grid: that compiles sooner."""
    # These let LLVM hoist loads out of the loops. A Group has 56 bytes, and a Launch over 1,024.
    pointer = "ptr noalias readonly align 8 dereferenceable"
    header = f"void @{RUN}({pointer}(1024) %launch, {pointer}(56) %group) {attributes}"
    return _over_group(header, body, f", !range {size_range}", axes)


def each_vector_of_threads(name: str, body: str, attributes: str) -> str:
    """A Release (see host.h) that runs `body` for LANES threads at a time, in %lanes.top.

    %first is the first of them, and %here is a mask of those that are at the released wait.
    """
    shorts, mask = f"<{LANES} x i16>", f"<{LANES} x i1>"
    text = f"""
  %vectors.rounded = add i64 %count, {LANES - 1}
  %vectors = udiv i64 %vectors.rounded, {LANES}
  %is_everyone = icmp eq i32 %site, {EVERY_THREAD}
  %site.narrow = trunc i32 %site to i16
  %site.lane = insertelement {shorts} poison, i16 %site.narrow, i64 0
  %wanted = shufflevector {shorts} %site.lane, {shorts} poison, <{LANES} x i32> zeroinitializer"""
    lanes = f"""
  %first = mul i64 %lanes, {LANES}
  %waiting.at = getelementptr i16, ptr %sites, i64 %first
  %waiting = load {shorts}, ptr %waiting.at, align 2
  %matches = icmp eq {shorts} %waiting, %wanted
  %counts = select i1 %is_everyone, {mask} splat (i1 true), {mask} %matches
  %exists = call {mask} @llvm.get.active.lane.mask.v{LANES}i1.i64(i64 %first, i64 %count)
  %here = and {mask} %counts, %exists
  {body}"""
    header = f"internal void @{name}(ptr %launch, ptr %group, i32 %site) {attributes}"
    return _over_group(header, text + loop("lanes", "%vectors", lanes))


def loop(name: str, count: str, body: str, properties: str = "") -> str:
    """Runs `body` with %`name` from 0 up to `count`, which is at least 1."""
    metadata = f", !llvm.loop {properties}" if properties else ""
    return f"""
  br label %{name}.enter
{name}.enter:
  br label %{name}.top
{name}.top:
  %{name} = phi i64 [ 0, %{name}.enter ], [ %{name}.next, %{name}.end ]
  %{name}.narrow = trunc nuw i64 %{name} to i32
{body}
  br label %{name}.end
{name}.end:
  %{name}.next = add nuw nsw i64 %{name}, 1
  %{name}.more = icmp ne i64 %{name}.next, {count}
  br i1 %{name}.more, label %{name}.top, label %{name}.exit{metadata}
{name}.exit:"""


def thread_arguments(name: str, by_axis: bool) -> str:
    """For THREAD_PARAMETERS, inside `each_thread(name, ...)`."""
    axes = (f"%{name}.{axis}.narrow" if by_axis else "0" for axis in "xyz")
    return f"ptr %launch, ptr %group, i32 {', i32 '.join(axes)}, i32 %{name}.narrow"


def each_thread(name: str, body: str, by_axis: bool, properties: list[str]) -> str:
    """Runs `body` with %`name` as each thread's index. `properties` are those of x, y and z."""
    if not by_axis:
        return loop(name, "%count", body, properties[0])
    row = f"""
  %{name}.plane = mul nuw i64 %{name}.z, %size1
  %{name}.row = add nuw i64 %{name}.plane, %{name}.y
  %{name}.first = mul nuw i64 %{name}.row, %size0"""
    thread = f"""
  %{name} = add nuw i64 %{name}.first, %{name}.x
  %{name}.narrow = trunc i64 %{name} to i32
"""
    text = loop(f"{name}.x", "%size0", thread + body, properties[0])
    text = loop(f"{name}.y", "%size1", row + text, properties[1])
    return loop(f"{name}.z", "%size2", text, properties[2])
