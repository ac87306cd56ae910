"""Writes the body of the entry point for a kernel that waits: a loop for each region.

If all threads go the same way, each loop branches straight to the next. Otherwise each thread
records in `%sites` the wait that it has reached. A loop then runs only the threads at its own site,
and the earliest site goes next, so threads that have diverged meet again.

Before, the regions of a kernel with one barrier that every thread reaches:
    define internal i16 @numetal_region_0(..., i64 %thread, ptr %context)
    define internal i16 @numetal_region_1(..., i64 %thread, ptr %context)
After, where loops.py writes each loop:
    site0:
      ; for each thread:
      %thread0.reached = call i16 @numetal_region_0(ptr %launch, ptr %group, ...)
      br label %site1
    site1:
      ; for each thread:
      %thread1.reached = call i16 @numetal_region_1(ptr %launch, ptr %group, ...)
      br label %site65535
"""

from numetal._compiler.cpu import loops
from numetal._compiler.cpu.regions import FINISHED, Region, Regions
from numetal._compiler.ir.module import Module

# Searches of Scratch::sites. The first is vectorised, and the second stops at its first match.
_SITE_SEARCHES = """
define internal i16 @numetal_earliest_site(ptr %sites, i64 %count) noinline ATTRIBUTES {
start:
  br label %top
top:
  %i = phi i64 [ 0, %start ], [ %next, %top ]
  %so_far = phi i16 [ -1, %start ], [ %earliest, %top ]
  %at = getelementptr inbounds i16, ptr %sites, i64 %i
  %site = load i16, ptr %at
  %earlier = icmp ult i16 %site, %so_far
  %earliest = select i1 %earlier, i16 %site, i16 %so_far
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %top, label %done, !llvm.loop PROPERTIES
done:
  ret i16 %earliest
}
define internal i64 @numetal_first_thread_at(ptr readonly %sites, i16 %wanted) noinline ATTRIBUTES {
start:
  br label %top
top:
  %i = phi i64 [ 0, %start ], [ %next, %top ]
  %at = getelementptr inbounds i16, ptr %sites, i64 %i
  %site = load i16, ptr %at
  %next = add nuw i64 %i, 1
  %found = icmp eq i16 %site, %wanted
  br i1 %found, label %done, label %top
done:
  ret i64 %i
}
"""


class Schedule:
    def __init__(self, module: Module, regions: Regions, attributes: str, in_order: bool) -> None:
        """With `in_order`, the threads of a region run strictly one after another."""
        self._module, self._slots, self._in_order = module, regions.slots, in_order
        # If no region is partial, all threads go the same way, and thread 0's site is everyone's.
        self._tracks_sites = any(region.is_partial for region in regions.regions)
        # Each copy of a region's code costs compile time.
        self._plain = [
            module.add_metadata('!{!"llvm.loop.unroll.disable"}'),
            module.add_metadata('!{!"llvm.loop.interleave.count", i32 1}'),
        ]
        steps = "".join(map(self._step, regions.regions))
        if self._tracks_sites:
            searches = _SITE_SEARCHES.replace("ATTRIBUTES", attributes)
            module.add(searches.replace("PROPERTIES", self._properties()))
            sites = [region.site for region in regions.regions[1:]]
            steps += f"""
anywhere:
  %earliest = call i16 @numetal_earliest_site(ptr %sites, i64 %count)
  {_switch("%earliest", sites, FINISHED)}"""
        self.body = f"  br label %site0{steps}\nsite{FINISHED}:"

    def _properties(self, *more: str) -> str:
        return self._module.add_metadata(
            f"distinct !{{{{self}}, {', '.join([*self._plain, *more])}}}"
        )

    def _step(self, region: Region) -> str:
        name, site = f"thread{region.site}", region.site
        lines = [f"\nsite{site}:"]
        if region.release:
            which = site if region.is_partial else loops.EVERY_THREAD
            lines.append(f"call void @{region.release}(ptr %launch, ptr %group, i32 {which})")
        witness = "0"  # A thread at this site, whose copies of the uniform values serve for all.
        if region.is_partial and region.uniform:
            witness = f"%witness{site}"
            lines.append(f"{witness} = call i64 @numetal_first_thread_at(ptr %sites, i16 {site})")
        arguments = [loops.thread_arguments(name, region.by_axis), f"i64 %{name}, ptr %context"]
        for value in region.uniform:
            lines += self._slots[value].load(f"{value}.at.{site}", witness)
            arguments.append(f"{self._slots[value].type} {value}.at.{site}")

        # Between two waits, threads that do not race cannot depend on one another.
        accesses = self._module.add_metadata("distinct !{}")
        parallel = self._module.add_metadata(f'!{{!"llvm.loop.parallel_accesses", {accesses}}}')
        in_order = self._in_order or region.communicates
        innermost = self._properties() if in_order else self._properties(parallel)
        body = self._thread(region, name, ", ".join(arguments), f", !llvm.access.group {accesses}")
        properties = [innermost, self._properties(), self._properties()]
        lines.append(loops.each_thread(name, body, region.by_axis, properties))
        return "\n  ".join(lines + self._choose_next(region))

    def _thread(self, region: Region, name: str, arguments: str, tag: str) -> str:
        lines = [f"  %{name}.site = getelementptr inbounds i16, ptr %sites, i64 %{name}"]
        if region.is_partial:
            lines += [
                f"%{name}.waits_at = load i16, ptr %{name}.site{tag}",
                f"%{name}.is_here = icmp eq i16 %{name}.waits_at, {region.site}",
                f"br i1 %{name}.is_here, label %{name}.go, label %{name}.gone\n{name}.go:",
            ]
        lines.append(f"%{name}.reached = call i16 @{region.function}({arguments}){tag}")
        if self._tracks_sites or len(region.exits) > 1:
            lines.append(f"store i16 %{name}.reached, ptr %{name}.site{tag}")
        if region.is_partial:
            lines.append(f"br label %{name}.gone\n{name}.gone:")
        return "\n  ".join(lines)

    def _choose_next(self, region: Region) -> list[str]:
        following = f"%after{region.site}"
        if region.is_partial:
            return ["br label %anywhere"]
        *others, last = sorted(region.exits) or [FINISHED]
        if not others:
            return [f"br label %site{last}"]
        if self._tracks_sites:
            return ["br label %anywhere"]
        return [f"{following} = load i16, ptr %sites", _switch(following, others, last)]


def _switch(site: str, cases: list[int], default: int) -> str:
    targets = " ".join(f"i16 {case}, label %site{case}" for case in cases)
    return f"switch i16 {site}, label %site{default} [ {targets} ]"
