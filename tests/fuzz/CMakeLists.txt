add_library(fuzz_targets STATIC targets.cpp data_sets.cpp documents.cpp images.cpp jpeg.cpp tiff.cpp
                                jpeg_files.cpp parameters.cpp)
pixlane_configure(fuzz_targets)
target_compile_definitions(fuzz_targets PRIVATE PIXLANE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(fuzz_targets PRIVATE -O1)
target_link_libraries(fuzz_targets PUBLIC pixlane PRIVATE simulator JPEG::JPEG)

if(PIXLANE_FUZZ)
  add_executable(pixlane_fuzz fuzz.cpp)
  pixlane_configure(pixlane_fuzz)
  target_link_libraries(pixlane_fuzz PRIVATE fuzz_targets)
  target_link_options(pixlane_fuzz PRIVATE -fsanitize=fuzzer)
endif()
