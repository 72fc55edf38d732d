# nanobind and NumPy's headers come from the Python environment that the package is built for.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import nanobind, numpy; print(nanobind.cmake_dir(), numpy.get_include(), sep=';', end='')"
  OUTPUT_VARIABLE python_folders RESULT_VARIABLE import_failed ERROR_QUIET)
if(import_failed)
  message(FATAL_ERROR "Pixlane's Python package needs nanobind and NumPy:\n"
                      "  ${Python_EXECUTABLE} -m pip install nanobind numpy\n")
endif()
list(POP_FRONT python_folders nanobind_DIR numpy_headers)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# STABLE_ABI takes effect only if Python's SABIModule was found, which only `make wheel` asks for.
nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
pixlane_configure(_core NO_HEADER)
target_include_directories(_core SYSTEM PRIVATE ${numpy_headers})
target_link_libraries(_core PRIVATE pixlane)
pixlane_join(_core FOLDERS native)
target_include_directories(_core_parts SYSTEM PRIVATE ${NB_DIR}/include ${numpy_headers}
                                                      ${Python_INCLUDE_DIRS})

if(SKBUILD)
  install(TARGETS _core DESTINATION pixlane)
  install(TARGETS pixlane_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  # The build folder gets an importable package, whose Python files are links to the checkout.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/site/pixlane)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} pixlane/*.* pixlane/_data pixlane/_huggingface)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/site/pixlane)
  file(GLOB links ${PROJECT_BINARY_DIR}/site/pixlane/*.py)
  foreach(link IN LISTS links)
    if(NOT EXISTS ${link})  # Its module is gone.
      file(REMOVE ${link})
    endif()
  endforeach()
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${PROJECT_BINARY_DIR}/site/${module} SYMBOLIC)
  endforeach()
endif()
