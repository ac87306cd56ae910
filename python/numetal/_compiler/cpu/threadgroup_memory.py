"""Makes threadgroup variables thread-local, since a worker runs one group at a time.

In a shared object, finding a thread-local variable takes a call to the dynamic linker. LLVM would
make one at every use, so each function looks the address up once, as it starts.

Before, for `threadgroup float s[64];`, with the name shortened:
    @s = internal global %"struct.__numetal::storage" undef, align 16
      %5 = call ptr @stored_in(ptr @s)
After:
    @s = internal thread_local global %"struct.__numetal::storage" zeroinitializer, align 64
      %threadgroup.0 = call ptr @llvm.threadlocal.address.p0(ptr @s)
      %5 = call ptr @stored_in(ptr %threadgroup.0)
"""

import re

from numetal._compiler.ir.module import Module
from numetal._compiler.target import threadgroup_variables


def declare_threadgroup_variables(module: Module, linkage: str, initializer: str = "") -> None:
    """Makes each thread-local, and aligns it to a cache line."""
    for name in threadgroup_variables(module):
        variable = f"global {module.value_type(name)} {initializer}"
        module.symbols[name] = f"@{name} = {linkage} thread_local {variable}, align 64"


def look_up_threadgroup_variables(module: Module) -> None:
    """Takes each one's address once in each function. This is only for speed."""
    module.add("declare ptr @llvm.threadlocal.address.p0(ptr)")
    for number, name in enumerate(threadgroup_variables(module)):
        for user in filter(module.is_function, module.symbols):
            header, _, body = module.symbols[user].partition("\n")
            if name in module.references(user):
                address = f"%threadgroup.{number}"
                body = re.sub(rf"@{re.escape(name)}(?=[,)])", address, body)
                look_up = f"  {address} = call ptr @llvm.threadlocal.address.p0(ptr @{name})"
                module.symbols[user] = f"{header}\n{look_up}\n{body}"
