#include "cli/output.h"

#include "codecs/npy.h"
#include "core/fail.h"

namespace pixlane::cli {

using namespace detail;

namespace fs = std::filesystem;

fs::path with_folders(fs::path file) {
  std::error_code error;
  if (file.has_parent_path()) fs::create_directories(file.parent_path(), error);
  if (error) fail_file(file.parent_path(), "create the folder", error.value());
  return file;
}

void write_array(const fs::path& path, const Shape& shape, const void* values) {
  AtomicFile file(with_folders(path));
  file.append(as_bytes(npy_header(shape)));
  file.append({static_cast<const std::byte*>(values), static_cast<size_t>(shape.bytes())});
  file.commit();
}

fs::path beside(const fs::path& output, std::string_view ending) {
  const fs::path target = AtomicFile::target_of(output);
  std::string name = AtomicFile::temporary_stem(target);
  if (const std::string whole = target.filename(); !name.ends_with(whole)) {
    name += fmt::format("-{:016x}", hash_of(whole));
  }
  return name.append(ending);
}

}  // namespace pixlane::cli
