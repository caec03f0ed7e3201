#include "runtime/cpu/cpu_quota.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

// Compiled libraries carry this file, so it calls the C library where C++'s would be shorter.
namespace tangram::runtime {
namespace {

using Text = std::string_view;

template <typename Visit>
void for_each_line(const char* path, Visit visit) {
  std::FILE* const file = std::fopen(path, "re");
  if (!file) return;
  char* line = nullptr;
  size_t capacity = 0;
  for (ssize_t length = 0; (length = getline(&line, &capacity, file)) > 0;)
    visit(Text(line, length - (line[length - 1] == '\n' ? 1 : 0)));
  std::free(line);
  std::fclose(file);
}

// Removes the first field from `text`.
Text take_field(Text& text, char separator) {
  Text field = text;
  field.remove_suffix(text.size() - std::min(text.find(separator), text.size()));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

bool lists_cpu(Text controllers) {
  while (!controllers.empty()) {
    if (take_field(controllers, ',') == "cpu") return true;
  }
  return false;
}

// A group, in a mounted hierarchy.
struct Group {
  Text mount_point;
  Text path;

  // A field of one of its files. It is 0 if there is none, or if it is "max".
  int64_t number(const char* file, int position = 0) const {
    std::array<char, 1024> name;
    std::snprintf(name.data(), name.size(), "%.*s%.*s/%s", static_cast<int>(mount_point.size()),
                  mount_point.data(), static_cast<int>(path.size()), path.data(), file);
    int64_t value = 0;
    for_each_line(name.data(), [&](Text line) {
      for (int i = 0; i < position; ++i) take_field(line, ' ');
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): getline() ends it with a null.
      value = std::strtoll(line.data(), nullptr, 10);
    });
    return value;
  }

  int64_t own_quota(bool is_unified) const {
    const int64_t time = number(is_unified ? "cpu.max" : "cpu.cfs_quota_us");
    if (time <= 0) return INT64_MAX;
    const int64_t period = is_unified ? number("cpu.max", 1) : number("cpu.cfs_period_us");
    return period > 0 ? (time - 1) / period + 1 : INT64_MAX;
  }
};

// Of the group at `path` and its ancestors, if the line of mountinfo is that of their hierarchy.
int64_t quota_in(Text mount, Text path, bool is_unified) {
  for (int i = 0; i < 3; ++i) take_field(mount, ' ');
  const Text root = take_field(mount, ' ');
  Group group{take_field(mount, ' '), path};
  while (!mount.empty() && take_field(mount, ' ') != "-") {
  }
  if (take_field(mount, ' ') != (is_unified ? "cgroup2" : "cgroup")) return INT64_MAX;
  take_field(mount, ' ');
  if (!is_unified && !lists_cpu(mount)) return INT64_MAX;

  // A container is shown only its own part of the hierarchy.
  if (root != "/" && path.starts_with(root)) group.path.remove_prefix(root.size());
  int64_t least = group.own_quota(is_unified);
  for (size_t slash = 0; (slash = group.path.rfind('/')) != Text::npos;) {
    group.path.remove_suffix(group.path.size() - slash);
    least = std::min(least, group.own_quota(is_unified));
  }
  return least;
}

}  // namespace

int64_t cpu_quota(const char* groups, const char* mounts) {
  int64_t least = INT64_MAX;
  for_each_line(groups, [&](Text line) {
    take_field(line, ':');
    const Text controllers = take_field(line, ':');
    if (!controllers.empty() && !lists_cpu(controllers)) return;
    for_each_line(mounts, [&](Text mount) {
      least = std::min(least, quota_in(mount, line, controllers.empty()));
    });
  });
  return least;
}

}  // namespace tangram::runtime
