cmake_minimum_required(VERSION 3.25)
set(CMAKE_OSX_DEPLOYMENT_TARGET 13.0 CACHE STRING "The oldest macOS to run on")
project(numetal LANGUAGES CXX)

option(NUMETAL_STANDIN "Run the Metal driver on the stand-in under tests/. Never for a wheel." OFF)
option(NUMETAL_WERROR "Treat warnings as errors" OFF)
set(NUMETAL_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${NUMETAL_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 imagines an overlap inside "text" + std::string.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "AppleClang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14.0.3)
  message(WARNING "numetal is written for Xcode 14.3 or later, and this compiler is older. "
                  "If the build fails, update Xcode or its command line tools.")
endif()
if(NUMETAL_SANITIZE)
  add_compile_options(-fsanitize=${NUMETAL_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${NUMETAL_SANITIZE})
endif()
include_directories(src)

find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

foreach(part core cpu cuda)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${part}/*.cpp)
  add_library(numetal_${part} STATIC ${sources})
  target_link_libraries(numetal_${part} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
# Each file would instantiate pybind11's internals again, so they are compiled in a few large units.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 15)
target_link_libraries(_core PRIVATE numetal_core numetal_cpu numetal_cuda)

if(APPLE OR NUMETAL_STANDIN)
  include(cmake/metal.cmake)
  target_link_libraries(_core PRIVATE numetal_metal)
  target_compile_definitions(_core PRIVATE NUMETAL_METAL)
endif()

install(TARGETS _core DESTINATION numetal COMPONENT extension)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python_EXECUTABLE}\"
  \"${PROJECT_SOURCE_DIR}/cmake/write_stubs.py\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/numetal\")"
  COMPONENT extension)
install(DIRECTORY metal DESTINATION numetal COMPONENT kernels)
if(SKBUILD_STATE STREQUAL "editable")
  # The package is then imported from the checkout, and looks for its kernels and stubs there.
  set(package "${PROJECT_SOURCE_DIR}/python/numetal")
  file(CREATE_LINK ../../metal "${package}/metal" SYMBOLIC)
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/cmake/write_stubs.py" "${package}")
endif()
