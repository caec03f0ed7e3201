// Usage: save_programs FOLDER
// Writes each program as NAME.mlirbc, and its input as NAME.npy, for `./dev bundle`.

#include <tangram/tangram.h>

#include <filesystem>
#include <iostream>
#include <string>

#include "tests/gpu/programs.h"

int main(int count, char** words) try {
  if (count != 2) {
    std::cerr << "usage: save_programs FOLDER\n";
    return 2;
  }
  const std::filesystem::path folder = words[1];
  for (const Program& program : all_programs()) {
    const std::string stem = folder / program.name;
    tangram::save(stem + ".mlirbc", program.function, program.input);
    tangram::save_array(stem + ".npy", program.input);
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
