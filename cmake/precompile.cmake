# Precompiled headers, which shorten a clean build. Include this file last.

function(precompile_headers target)
  if(NOT TARGET ${target})
    return()
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <atomic> <chrono> <complex> <functional> <map> <memory> <mutex> <numeric> <optional>
    <span> <string> <unordered_map> <variant> <vector> ${ARGN})
  # GCC 12 crashes on a source that is optimised further than the header was.
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    get_source_file_property(options ${source} TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    if(options AND (is_sanitized OR NOT options STREQUAL light_optimisation))
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

set(is_sanitized FALSE)
if(PLANUM_SANITIZE OR PLANUM_SANITIZE_THREADS)
  set(is_sanitized TRUE)
endif()
# They would keep ordinary builds from sharing objects through ccache.
if(is_sanitized OR (NOT CMAKE_CXX_COMPILER_LAUNCHER AND CMAKE_BUILD_TYPE STREQUAL Release))
  precompile_headers(planum_objects <fmt/format.h>)
  precompile_headers(planum_distributed <fmt/format.h>)
  precompile_headers(planum_python <fmt/format.h> <nanobind/nanobind.h>)
  precompile_headers(planum_emulator)
  foreach(target planum_bench_objects planum_command planum_stress)
    precompile_headers(${target} <filesystem> <fmt/format.h>)
  endforeach()
  foreach(target planum_tests planum_bench_tests)
    precompile_headers(${target} <filesystem> <random> <fmt/format.h> <gtest/gtest.h>)
  endforeach()
endif()
