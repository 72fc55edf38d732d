# The library is static, so a program that links it needs what it links.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(JPEG)
find_dependency(PNG)
find_dependency(fmt)
include(${CMAKE_CURRENT_LIST_DIR}/pixlane-targets.cmake)
