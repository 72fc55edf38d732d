add_executable(pixlane_fuzz fuzz.cpp)
pixlane_configure(pixlane_fuzz)
target_link_libraries(pixlane_fuzz PRIVATE pixlane)
target_link_options(pixlane_fuzz PRIVATE -fsanitize=fuzzer)
