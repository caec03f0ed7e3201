# find_package(Tangram) gives the library Tangram::tangram, and the program Tangram::command.

if(NOT TARGET Tangram::tangram)
  get_filename_component(_tangram_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  add_library(Tangram::tangram SHARED IMPORTED GLOBAL)
  set_target_properties(Tangram::tangram PROPERTIES
    IMPORTED_LOCATION "${_tangram_prefix}/lib/libtangram.so"
    IMPORTED_SONAME libtangram.so
    INTERFACE_INCLUDE_DIRECTORIES "${_tangram_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_20)

  add_executable(Tangram::command IMPORTED GLOBAL)
  set_target_properties(Tangram::command PROPERTIES IMPORTED_LOCATION "${_tangram_prefix}/bin/tangram")

  unset(_tangram_prefix)
endif()
