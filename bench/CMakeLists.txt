add_library(bare_jpeg MODULE bare_jpeg.cpp)
pixlane_configure(bare_jpeg)
target_link_libraries(bare_jpeg PRIVATE JPEG::JPEG)
