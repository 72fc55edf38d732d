file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pixlane_tests ${sources})
pixlane_configure(pixlane_tests)
target_link_libraries(pixlane_tests PRIVATE pixlane fuzz_targets GTest::gmock_main)
target_compile_definitions(pixlane_tests PRIVATE PIXLANE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(pixlane_tests PRIVATE $<$<CONFIG:Release>:-O1>)  # It builds in half the time.

add_executable(run_recipes ../front_end/run_recipes.cpp)
target_link_libraries(run_recipes PRIVATE pixlane)

# NVIDIA's headers are in a toolkit, or in its pip packages.
file(GLOB cuda_roots ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages/nvidia/cu13)
list(PREPEND cuda_roots $ENV{CUDA_HOME} /usr/local/cuda)
find_path(CUDA_HEADERS cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(NVRTC_HEADERS nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_library(CUDA_STUB cuda PATHS ${cuda_roots} PATH_SUFFIXES lib64/stubs lib/stubs NO_DEFAULT_PATH)
target_compile_definitions(pixlane_tests PRIVATE PIXLANE_CUDA_STUB="${CUDA_STUB}")

# Kernels are compiled when a test first needs them, which takes minutes on PoCL.
include(GoogleTest)
set(discovery DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 1200)
if(CUDA_HEADERS AND NVRTC_HEADERS)
  target_include_directories(pixlane_tests SYSTEM PRIVATE ${CUDA_HEADERS} ${NVRTC_HEADERS})
  add_subdirectory(../fake_cuda ../fake_cuda)
  add_dependencies(pixlane_tests fake_cuda fake_nvrtc)
  gtest_discover_tests(pixlane_tests TEST_FILTER "-FakeCuda.*" ${discovery})
  gtest_discover_tests(pixlane_tests TEST_FILTER "*/cuda:FakeCuda.*" TEST_PREFIX "Fake/" ${discovery}
                       ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/fake_cuda)
else()
  gtest_discover_tests(pixlane_tests ${discovery})
endif()
