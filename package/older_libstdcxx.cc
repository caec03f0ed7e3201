// The two symbols that the toolchain's C++ headers use and that libstdc++ 12 lacks. With private
// copies of them, an installed Tangram runs on the system's libstdc++, as its user's program does.

#include <iostream>
#include <string>

template void std::string::_M_replace_cold(char*, std::size_t, const char*, std::size_t,
                                           std::size_t);

// Only ever named, to demand a libstdc++ that sets up its own streams. This does that instead.
extern "C" void _ZSt21ios_base_library_initv() {}  // NOLINT(bugprone-reserved-identifier)
const std::ios_base::Init kStreams;  // NOLINT(bugprone-throwing-static-initialization)
