# libwebp and libdeflate, whose Debian packages have no CMake files. The installed package uses this
# too. It lists the packages that are not found in pixlane_missing_codecs.
set(pixlane_missing_codecs)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(pixlane_webp QUIET IMPORTED_TARGET libwebp libwebpdemux)
  pkg_check_modules(pixlane_deflate QUIET IMPORTED_TARGET libdeflate)
endif()
if(NOT pixlane_webp_FOUND)
  list(APPEND pixlane_missing_codecs libwebp-dev)
endif()
if(NOT pixlane_deflate_FOUND)
  list(APPEND pixlane_missing_codecs libdeflate-dev)
endif()
