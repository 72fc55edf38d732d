# Stand-ins for NVIDIA's two libraries. With this folder on LD_LIBRARY_PATH, "cuda" is a test device.
add_library(fake_cuda SHARED driver.cpp streams.cpp groups.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(fake_nvrtc SHARED nvrtc.cpp)
set_target_properties(fake_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)
# Its minor version stands for all that decides its output, so cached kernels are never stale.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dialect.h thread.h nvrtc.cpp)
set(all "${CMAKE_CXX_COMPILER_VERSION}")
foreach(name dialect.h thread.h nvrtc.cpp)
  file(READ ${name} text)
  string(APPEND all "${text}")
endforeach()
string(MD5 hash "${all}")
string(SUBSTRING ${hash} 0 7 hash)
target_compile_definitions(fake_nvrtc PRIVATE FAKE_MINOR=0x${hash} FAKE_COMPILER="${CMAKE_CXX_COMPILER}"
                                              FAKE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

foreach(target fake_cuda fake_nvrtc)
  pixlane_configure(${target} NO_HEADER)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDA_HEADERS} ${NVRTC_HEADERS})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
endforeach()
