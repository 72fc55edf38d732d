# Small files spend most of their time instantiating the same templates, so the files of one folder
# are compiled together, in half the time. Names in their anonymous namespaces must therefore differ.

# Replaces the files of each folder among the target's sources with one file that includes them.
# Kernel files stay apart, because Highway includes each of them again for every target. So do the
# files that match APART, which are slow enough to be worth their own place in ccache.
function(pixlane_join target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" APART FOLDERS)
  get_target_property(sources ${target} SOURCES)
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB parts ${folder}/*.cpp)
    list(FILTER parts EXCLUDE REGEX "(_cpu|/(${arg_APART}))\\.cpp$")
    if(NOT parts)
      continue()
    endif()
    # CMake's own unity files hold absolute paths, which ccache cannot share between checkouts.
    string(REPLACE "${CMAKE_CURRENT_SOURCE_DIR}/" "" lines "${parts}")
    list(TRANSFORM lines REPLACE ".+" "#include \"\\0\"")
    list(JOIN lines "\n" lines)
    file(CONFIGURE OUTPUT unity/${folder}.cpp CONTENT "${lines}\n")
    list(REMOVE_ITEM sources ${parts})
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/unity/${folder}.cpp)
    list(APPEND all_parts ${parts})
  endforeach()
  set_target_properties(${target} PROPERTIES SOURCES "${sources}")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

  # Nothing builds this target. It gives each part its own entry in compile_commands.json, for
  # clang-tidy and editors.
  add_library(${target}_parts OBJECT EXCLUDE_FROM_ALL ${all_parts})
  pixlane_configure(${target}_parts)
  target_include_directories(${target}_parts PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target}_parts PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
endfunction()
