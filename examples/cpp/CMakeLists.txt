# A project of its own, which uses an installed Pixlane:
#   cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=/where/it/was/installed
cmake_minimum_required(VERSION 3.22)
project(preprocess LANGUAGES CXX)

find_package(pixlane REQUIRED)
add_executable(preprocess preprocess.cpp)
target_link_libraries(preprocess PRIVATE pixlane::pixlane)
