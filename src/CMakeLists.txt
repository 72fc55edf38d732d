file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     core/*.cpp device/*.cpp codecs/*.cpp datasets/*.cpp stages/*.cpp ops/*.cpp exec/*.cpp
     mesh/*.cpp pipeline/*.cpp jobs/*.cpp)

# Device kernels are compiled at run time, so the library carries their source.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl *job.h *rules.h)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${kernel_files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

add_library(pixlane STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_library(pixlane::pixlane ALIAS pixlane)
pixlane_configure(pixlane)
target_compile_features(pixlane PUBLIC cxx_std_20)
target_include_directories(pixlane PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(pixlane PRIVATE JPEG::JPEG PNG::PNG TIFF::TIFF
                      ZLIB::ZLIB PkgConfig::pixlane_webp PkgConfig::pixlane_deflate
                      PkgConfig::pixlane_lcms PkgConfig::pixlane_utf8proc ${CMAKE_DL_LIBS})
# These are used as headers alone.
target_include_directories(
  pixlane SYSTEM PRIVATE $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>
  ${OPENCL_INCLUDE_DIR})

# Highway's targets. The kernels need 128-bit blocks, so the portable target is EMU128, which
# Highway distrusts under GCC 12.2; the tests compare it with the reference like any other.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(highway "HWY_DISABLED_TARGETS=~(HWY_EMU128|HWY_SSE4|HWY_AVX2|HWY_AVX3)")
  if(PIXLANE_ONE_TARGET AND PIXLANE_ALSO_AVX512)
    set(highway "HWY_DISABLED_TARGETS=~(HWY_AVX2|HWY_AVX3)")
  elseif(PIXLANE_ONE_TARGET)
    set(highway HWY_COMPILE_ONLY_STATIC)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(highway HWY_COMPILE_ONLY_STATIC)
else()
  set(highway HWY_COMPILE_ONLY_EMU128)
  target_compile_options(pixlane PRIVATE -fno-strict-aliasing) # See core/simd-inl.h.
endif()
# The kernels use no cryptography, so it is no reason to pass a processor over.
target_compile_definitions(
  pixlane PRIVATE ${highway} HWY_BROKEN_EMU128=0 HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0
                  PIXLANE_VERSION="${PROJECT_VERSION}")

file(GLOB stages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS stages/*)
pixlane_join(pixlane APART json
             FOLDERS ${stages} codecs/gif codecs/heif codecs/png codecs/tiff codecs/webp
                     core core/os datasets device exec jobs jobs/outputs
                     jobs/resume mesh ops ops/training pipeline pipeline/halftone pipeline/loader pipeline/self_check)
# These files have no hot loop.
set(cold jobs jobs/resume pipeline/self_check)
list(TRANSFORM cold REPLACE ".+" ${CMAKE_CURRENT_BINARY_DIR}/unity/\\0.cpp)
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

if(PIXLANE_FUZZ)
  # Kernels parse nothing, so tracing their branches would only slow the fuzzer.
  file(GLOB kernels stages/*/*_cpu.cpp codecs/jpeg/idct_cpu.cpp codecs/jpeg/colour_cpu.cpp)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link
                                                    SKIP_PRECOMPILE_HEADERS ON)
  # Instrumenting its unrolled networks takes Clang many minutes.
  set_source_files_properties(stages/rank/network_cpu.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all
                                                                   SKIP_PRECOMPILE_HEADERS ON)
endif()

if(PIXLANE_C)
  add_library(pixlane_c SHARED c/c.cpp)
  pixlane_configure(pixlane_c)
  target_link_libraries(pixlane_c PRIVATE pixlane)
  # The library's own threads run its code until the process ends, so it is never unloaded.
  target_link_options(pixlane_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map
                                        LINKER:-z,nodelete)
  set_target_properties(pixlane_c PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

if(PIXLANE_CLI)
  file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
  add_executable(pixlane_command ${command_sources})
  pixlane_configure(pixlane_command)
  # The command only parses and prints.
  target_compile_options(pixlane_command PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(pixlane_command PRIVATE pixlane CLI11::CLI11)
  pixlane_join(pixlane_command FOLDERS cli APART arguments)
  set_target_properties(pixlane_command PROPERTIES OUTPUT_NAME pixlane
                                                   RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
