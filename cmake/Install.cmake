# `cmake --install`: the library, its headers, the command, and what find_package(pixlane) reads.
include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pixlane)
install(TARGETS pixlane EXPORT pixlane-targets)
install(DIRECTORY include/pixlane TYPE INCLUDE)
install(EXPORT pixlane-targets NAMESPACE pixlane:: DESTINATION ${config_folder})
write_basic_package_version_file(pixlane-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/pixlane-config.cmake cmake/pixlane-codecs.cmake
              ${PROJECT_BINARY_DIR}/pixlane-config-version.cmake
        DESTINATION ${config_folder})
if(PIXLANE_C)
  install(TARGETS pixlane_c)
endif()
if(PIXLANE_CLI)
  install(TARGETS pixlane_command)
endif()
