file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pixlane_tests ${sources})
pixlane_configure(pixlane_tests)
target_link_libraries(pixlane_tests PRIVATE pixlane GTest::gmock_main)
target_compile_definitions(pixlane_tests PRIVATE PIXLANE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(pixlane_tests PRIVATE -O1)  # It builds in half the time.

include(GoogleTest)
gtest_discover_tests(pixlane_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
