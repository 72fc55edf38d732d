cmake_minimum_required(VERSION 3.22)
project(pixlane VERSION 0.1.0 LANGUAGES CXX)

option(PIXLANE_CLI "Build the pixlane command" ON)
option(PIXLANE_PYTHON "Build the Python package" OFF)
option(PIXLANE_TESTS "Build the C++ tests and the benchmarks' baselines" OFF)
option(PIXLANE_FUZZ "Build the libFuzzer target, with Clang" OFF)
option(PIXLANE_ONE_TARGET "On x86, compile only the AVX2 and portable kernels" OFF)
option(PIXLANE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

# The settings for all of our own code.
function(pixlane_configure target)
  target_include_directories(${target} PRIVATE ${pixlane_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  # A fused multiply-add rounds once instead of twice, which changes bytes.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -Wall -Wextra
                                           $<$<BOOL:${PIXLANE_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 sees overlaps in its own std::string that are not there.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
endfunction()

add_subdirectory(src)
if(PIXLANE_PYTHON)
  add_subdirectory(python)
endif()
if(PIXLANE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(bench)
endif()
if(PIXLANE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
