# For FetchContent and add_subdirectory. Tangram is built by ./dev with its own toolchain, whatever
# compiler the enclosing project uses. See docs/install.md.
cmake_minimum_required(VERSION 3.19)
project(Tangram LANGUAGES NONE)

execute_process(COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/dev" install "${CMAKE_CURRENT_BINARY_DIR}/installed"
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/dev" shutdown)
include("${CMAKE_CURRENT_BINARY_DIR}/installed/lib/cmake/Tangram/TangramConfig.cmake")
