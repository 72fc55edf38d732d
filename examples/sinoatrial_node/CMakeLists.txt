# A project of its own, which uses an installed Pixlane. Pixlane's tests build it too.
cmake_minimum_required(VERSION 3.22)
project(sinoatrial_node LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT TARGET pixlane::pixlane)
  find_package(pixlane REQUIRED)
endif()
find_package(Threads REQUIRED)

# The kernel is compiled at run time, so the program carries its text.
file(READ cell.h cell_text)
file(READ strand.cl strand_text)
string(REPLACE "#pragma once" "" cell_text "${cell_text}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cell.h strand.cl)
file(CONFIGURE OUTPUT kernel_source.h @ONLY CONTENT [[
inline constexpr const char* kKernelSource = R"source(#line 1 "cell.h"
@cell_text@
#line 1 "strand.cl"
@strand_text@)source";
]])

add_executable(sinoatrial_node main.cpp strand.cpp on_cpu.cpp on_device.cpp report.cpp)
target_include_directories(sinoatrial_node SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The model divides by many constants, which may as well be products.
target_compile_options(sinoatrial_node PRIVATE -freciprocal-math -fno-math-errno -Wall -Wextra)
target_link_libraries(sinoatrial_node PRIVATE pixlane::pixlane Threads::Threads)
