add_library(bare_jpeg MODULE bare_jpeg.cpp)
pixlane_configure(bare_jpeg)
target_link_libraries(bare_jpeg PRIVATE JPEG::JPEG ${CMAKE_DL_LIBS})

# A baseline gets every advantage, so it is built for this processor, and only when it is asked for.
add_library(serial_halftone MODULE EXCLUDE_FROM_ALL serial_halftone.cpp)
pixlane_configure(serial_halftone NO_HEADER)
target_compile_options(serial_halftone PRIVATE -march=native -fopenmp-simd -ffp-contract=fast)

add_library(timed_calls MODULE EXCLUDE_FROM_ALL timed_calls.cpp)
pixlane_configure(timed_calls NO_HEADER)
target_link_libraries(timed_calls PRIVATE pixlane)
target_link_options(timed_calls PRIVATE LINKER:--exclude-libs,ALL)
