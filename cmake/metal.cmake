# numetal_metal: the Metal driver, on Apple's frameworks or on the stand-in under tests/.
if(APPLE AND NUMETAL_STANDIN)
  message(FATAL_ERROR "The stand-in is for Linux. A Mac has the real Metal.")
elseif(NUMETAL_STANDIN)
  # GCC has no ARC, so Objective-C++ goes to the clang inside the ziglang package.
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import ziglang; print(ziglang.__path__[0])"
    OUTPUT_VARIABLE ziglang OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(zig_clang "${CMAKE_BINARY_DIR}/zig-clang++")
  file(CONFIGURE OUTPUT "${zig_clang}" @ONLY CONTENT [[#!/bin/sh
exec "@ziglang@/zig" clang --driver-mode=g++ -resource-dir "@ziglang@/lib" "$@"
]])
  file(CHMOD "${zig_clang}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(CMAKE_OBJCXX_COMPILER "${zig_clang}")
  enable_language(ASM)
endif()
# CMake has one prologue for all precompiled headers, and GCC must not be given clang's.
set(cxx_pch_prologue "${CMAKE_PCH_PROLOGUE}")
enable_language(OBJCXX)
set(CMAKE_PCH_PROLOGUE "${cxx_pch_prologue}")

file(GLOB_RECURSE metal_sources CONFIGURE_DEPENDS src/metal/*.mm)
# Objects rather than an archive, from which the linker would drop what only tests call.
add_library(numetal_metal OBJECT ${metal_sources})
set_target_properties(numetal_metal PROPERTIES
  OBJCXX_STANDARD 20 OBJCXX_STANDARD_REQUIRED ON OBJCXX_VISIBILITY_PRESET hidden)
target_compile_options(numetal_metal PRIVATE $<$<COMPILE_LANGUAGE:OBJCXX>:-fobjc-arc>)

if(APPLE)
  target_compile_options(numetal_metal PRIVATE -Werror=unguarded-availability-new)
  # Without CoreGraphics, a process that has no window may be given no default device.
  foreach(framework CoreFoundation CoreGraphics Foundation IOKit Metal MetalPerformanceShaders)
    target_link_libraries(numetal_metal PUBLIC "-framework ${framework}")
  endforeach()
  target_link_libraries(numetal_metal PUBLIC objc)
else()
  set(standin "${PROJECT_SOURCE_DIR}/tests/standin/metal")
  file(GLOB_RECURSE standin_sources CONFIGURE_DEPENDS
       "${standin}/*.mm" "${standin}/*.cpp" "${standin}/*.S" tests/metal/*.mm)
  target_sources(numetal_metal PRIVATE ${standin_sources})
  target_include_directories(numetal_metal PRIVATE tests "${standin}/include")
  target_compile_options(numetal_metal PRIVATE
    "$<$<COMPILE_LANGUAGE:OBJCXX>:-fobjc-runtime=macosx-11.0;-fblocks;-O1>")
  if(NUMETAL_SANITIZE)
    # GCC's sanitizer runtime lacks the handlers for these two.
    target_compile_options(numetal_metal PRIVATE
      $<$<COMPILE_LANGUAGE:OBJCXX>:-fno-sanitize=function,vptr>)
  endif()
  set_source_files_properties("${standin}/shaders/compiler.cpp" PROPERTIES COMPILE_DEFINITIONS
    "STANDIN_PYTHON=\"${Python_EXECUTABLE}\";STANDIN_COMPILER=\"${standin}/compiler.py\"")
  target_link_libraries(numetal_metal PUBLIC numetal_cpu)
endif()
