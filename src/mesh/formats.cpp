#include "mesh/formats.h"

#include "core/os/file.h"
#include "core/text.h"

namespace pixlane {
namespace detail {
namespace {

constexpr size_t kHeadBytes = 1024;

/// Says what a file is, if that is a kind of mesh that cannot be read, or not text.
void refuse_other_formats(std::string_view head) {
  const auto refuse = [](std::string_view what, std::string_view advice = "") {
    fail<DecodeError>("it is {}, not a FreeSurfer surface, OBJ or PLY{}", what, advice);
  };
  constexpr std::string_view kNibabel =
      "; in Python, Mesh(*nibabel.load(path).agg_data()) reads GIFTI";
  if (head.empty()) fail<DecodeError>("the file is empty");
  if (head.find("<GIFTI") != std::string_view::npos) refuse("GIFTI", kNibabel);
  if (head.starts_with("\x1F\x8B")) refuse("compressed with gzip", kNibabel);
  if (head.starts_with("\xFF\xFF\xFF") && head.substr(11, 4) == std::string_view("\0\0\0\1", 4)) {
    refuse("an overlay of values, such as lh.curv");
  }
  if (head.starts_with("solid")) refuse("STL");
  if (head.starts_with("OFF")) refuse("OFF");
  if (!head.starts_with("\xFF\xFF\xFF") && head.find('\0') != std::string_view::npos) {
    refuse("some other binary file");
  }
}

MeshParts parse_parts(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  if (bytes.starts_with("ply")) return parse_ply(bytes);
  if (bytes.size() < 15 && bytes.starts_with("\xFF\xFF")) {
    fail<DecodeError>("the file is truncated");
  }
  if (bytes.starts_with("\xFF\xFF\xFE") || bytes.starts_with("\xFF\xFF\xFD")) {
    return parse_freesurfer(bytes);
  }
  refuse_other_formats(bytes.substr(0, kHeadBytes));
  return bytes.starts_with("\xFF\xFF\xFF") ? parse_freesurfer(bytes) : parse_obj(bytes);
}

}  // namespace

std::string_view take_line(std::string_view& rest) {
  const auto* const end = std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line = take_bytes(rest, end - rest.begin());
  rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  return line;
}

std::string_view take_word(std::string_view& rest) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  rest.remove_prefix(std::ranges::find_if_not(rest, is_space) - rest.begin());
  return take_bytes(rest, std::ranges::find_if(rest, is_space) - rest.begin());
}

double number_of(std::string_view word) {
  if (word.empty()) fail<DecodeError>("a number is missing");
  const auto number = parse_whole_text<double>(word.substr(word.starts_with('+') ? 1 : 0));
  if (!number) fail<DecodeError>("{} is not a number", quote(word));
  return *number;
}

Mesh parse_mesh(std::string_view bytes) {
  MeshParts parts = parse_parts(bytes);
  try {
    return {std::move(parts.vertices), std::move(parts.faces)};
  } catch (const InvalidArgument& error) {
    throw DecodeError(error.what());
  }
}

}  // namespace detail

Mesh Mesh::load(const std::filesystem::path& path) {
  try {
    detail::InputFile file(path);
    return detail::parse_mesh(detail::as_text(file.all()));
  } catch (...) {
    detail::rethrow_from(path.native());
  }
}

}  // namespace pixlane
