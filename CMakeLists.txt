cmake_minimum_required(VERSION 3.22)
project(pixlane VERSION 0.1.0 LANGUAGES CXX)

option(PIXLANE_CLI "Build the pixlane command" ON)
option(PIXLANE_C "Build the shared library with the C interface" ON)
option(PIXLANE_PYTHON "Build the Python package" OFF)
option(PIXLANE_TESTS "Build the C++ tests and the benchmarks' baselines" OFF)
option(PIXLANE_SIM "Build pixlane-sim, which needs what the command does" OFF)
option(PIXLANE_FUZZ "Build the fuzzer, with Clang" OFF)
option(PIXLANE_ONE_TARGET "On x86, compile only the AVX2 kernels, and need AVX2" OFF)
option(PIXLANE_ALSO_AVX512 "With PIXLANE_ONE_TARGET, compile the AVX-512 kernels too" OFF)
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
include(cmake/Unity.cmake)

# The settings for all of our own code. The target shares the precompiled header of
# pixlane_headers, unless NO_HEADER says that its flags differ too much.
function(pixlane_configure target)
  target_include_directories(${target} PRIVATE ${pixlane_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
  target_compile_features(${target} PRIVATE cxx_std_20)
  # A fused multiply-add rounds once instead of twice, which changes bytes.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -Wall -Wextra
                                           $<$<BOOL:${PIXLANE_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 and 14 see faults in their own std::string and std::vector that are not there.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-stringop-overflow -Wno-array-bounds
                                             -Wno-use-after-free)
    # ccache needs this to see through a precompiled header.
    target_compile_options(${target} PRIVATE -fpch-preprocess)
    # GCC is a twentieth quicker if it collects its own garbage only from 512 MB on.
    target_compile_options(${target} PRIVATE --param=ggc-min-heapsize=524288)
  endif()
  if(PIXLANE_ONE_TARGET AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(${target} PRIVATE -march=x86-64-v3)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND hwy_VERSION VERSION_LESS 1.0.4)
    # Highway's functions ask for this, and GCC cannot inline them into constructors that it writes
    # without. No such instruction is used.
    target_compile_options(${target} PRIVATE -march=armv8-a+crypto)
  endif()
  if(NOT "NO_HEADER" IN_LIST ARGN)
    # The header is compiled with -fPIC, so programs cannot have their usual -fPIE.
    target_compile_options(${target} PRIVATE -fPIC)
    target_precompile_headers(${target} REUSE_FROM pixlane_headers)
  endif()
endfunction()

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(pixlane_headers STATIC ${PROJECT_BINARY_DIR}/empty.cpp)
pixlane_configure(pixlane_headers NO_HEADER)
# This is found from src. A plain path would be made absolute, which ccache cannot share.
target_precompile_headers(pixlane_headers PRIVATE <../cmake/precompiled.h>)

add_subdirectory(src)
if(PIXLANE_PYTHON)
  add_subdirectory(python)
endif()
if(PIXLANE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(bench)
  add_subdirectory(examples/sinoatrial_node)
endif()
if(PIXLANE_SIM OR PIXLANE_TESTS OR PIXLANE_FUZZ)
  add_subdirectory(sim)
endif()
if(PIXLANE_TESTS OR PIXLANE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
