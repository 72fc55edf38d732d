// The headers of a tar archive: POSIX's, with pax and GNU long names and sizes.
#pragma once

#include <string_view>

#include "core/function_ref.h"
#include "core/os/file.h"

namespace pixlane::detail {

/// Returns some bytes of the archive, which exist. They are valid until the next call.
using ReadExtent = FunctionRef<ByteSpan(const Extent&)>;

/// What stands for the contents of a symbolic link. No file's are at the archive's start.
inline bool is_symbolic_link(const Extent& contents) { return contents.offset == 0; }

/// Calls `visit(name, contents)` for each file, in order, without reading the contents. A hard link
/// has those of its target. Throws `DecodeError` if the archive is damaged or truncated.
void walk_tar(int64_t archive_bytes, ReadExtent read,
              FunctionRef<void(std::string_view, const Extent&)> visit);

}  // namespace pixlane::detail
