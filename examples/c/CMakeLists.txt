# A project of its own, which uses an installed Pixlane:
#   cmake -S examples/c -B build/example-c -DCMAKE_PREFIX_PATH=/where/it/was/installed
cmake_minimum_required(VERSION 3.22)
project(model_inputs LANGUAGES C)

find_path(pixlane_headers pixlane/c.h REQUIRED)
find_library(pixlane_library pixlane_c REQUIRED)
add_executable(model_inputs model_inputs.c)
target_include_directories(model_inputs PRIVATE ${pixlane_headers})
target_link_libraries(model_inputs PRIVATE ${pixlane_library})
