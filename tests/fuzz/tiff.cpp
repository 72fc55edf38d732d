// A TIFF's chain of pages, and the descriptions that are rewritten as its pages are copied.
#include <array>

#include "codecs/inflate.h"
#include "codecs/lzw.h"
#include "codecs/tiff/deflate.h"
#include "codecs/tiff/directory.h"
#include "codecs/tiff/writer.h"
#include "targets.h"

namespace pixlane::test {
namespace {

using namespace detail;

constexpr int64_t kSide = 8;

/// A file with a directory of gray pixels for each list of further tags. A list may set the size.
std::string tiff_of(std::vector<std::vector<Tag>> pages) {
  constexpr int64_t kPixelsAt = 8;
  std::string file(kPixelsAt + 3 * kSide * kSide, '\x40');
  file.replace(0, kPixelsAt, as_text(tiff_header(0, false)));
  size_t link = 4;
  for (std::vector<Tag>& tags : pages) {
    using Plain = std::pair<uint16_t, int64_t>;
    for (const auto& [number, value] :
         {Plain{TIFFTAG_IMAGEWIDTH, kSide}, Plain{TIFFTAG_IMAGELENGTH, kSide},
          Plain{TIFFTAG_BITSPERSAMPLE, 8}, Plain{TIFFTAG_PHOTOMETRIC, 1},
          Plain{TIFFTAG_STRIPOFFSETS, kPixelsAt}, Plain{TIFFTAG_STRIPBYTECOUNTS, kSide * kSide}}) {
      if (std::ranges::count(tags, number, &Tag::number) == 0) {
        tags.push_back(Tag::of_integer(number, TIFF_LONG, value));
      }
    }
    const StoredDirectory directory = lay_out_directory(tags, std::ssize(file), false);
    file.replace(link, 4, as_text(link_to(directory.entries_offset, false)));
    link = (file += as_text(directory.bytes)).size() - 4;
  }
  return file;
}

/// Copies the pages, or by the file's size only the last, with their metadata as a transposition
/// leaves it. The copy must have as many pages. Returns false if a whole copy has no description.
bool copy_pages(std::string_view input) {
  const MemorySource source(as_bytes(input));
  const DecoderOptions options{.native = true,
                               .alpha = true,
                               .indices = true,
                               .most_shrink = input.size() % 3 == 0 ? 4.0 : 1.0,
                               .max_pixels = 1 << 12};
  const std::unique_ptr<Pages> pages = kTiff.pages(source, options);
  const int64_t count = std::min<int64_t>(pages->count(), 8);
  const int64_t first = input.size() % 5 == 0 ? count - 1 : 0;
  std::vector<std::byte> copy;
  const auto put = [&](int64_t offset, ByteSpan bytes) {
    copy.resize(std::max(copy.size(), offset + bytes.size()));
    std::ranges::copy(bytes, copy.begin() + offset);
  };
  TiffWriter writer({.compression = static_cast<Compression>(input.size() / 2 % 3)}, put,
                    count - first);
  for (int64_t page = first; page < count; ++page) {
    pages->turn_to(page);
    const std::unique_ptr<Decoder> decoder = pages->open();
    const Shape shape = decoder->shape();
    if (std::max(shape.height, shape.width) > 64 || shape.channels > 16) throw LimitError("large");
    Metadata metadata = decoder->metadata();
    metadata.channels = decoder->channels();
    if (input.size() % 2 == 0) metadata.follow({0, 2, 1, 0.5, 0, 0, 0, 0, 1});
    Image image(shape);
    decoder->start(Rect::of(shape));
    decoder->read(0, image.mutable_view());
    writer.start_page(shape, metadata);
    writer.write(image, 1);
    writer.finish_page();
  }
  writer.finish();
  const MemorySource written(copy);
  require(succeeds([&] { require(kTiff.pages(written, {})->count() == count - first); }));
  const std::optional<TiffDirectory> tags = TiffDirectory::first_of(written);
  return first > 0 || (tags && tags->has(TIFFTAG_IMAGEDESCRIPTION));
}

Tag description_tag(std::string_view text) { return Tag::of_text(TIFFTAG_IMAGEDESCRIPTION, text); }

std::vector<std::string> page_seeds() {
  const auto number = [](uint16_t tag, int64_t value) {
    return Tag::of_integer(tag, TIFF_LONG, value);
  };
  const std::vector<Tag> level{number(TIFFTAG_SUBFILETYPE, 1), number(TIFFTAG_IMAGEWIDTH, 4),
                               number(TIFFTAG_IMAGELENGTH, 4)};
  const Tag maker = Tag::of_text(TIFFTAG_MAKE, "Maker");
  const std::vector<Tag> map{
      Tag::of_reals(33550, std::array{10.0, 10.0, 0.0}),
      Tag::of_reals(33922, std::array{0.0, 0.0, 0.0, 5.0, 7.0, 0.0}),
      Tag::of_integers(34735, TIFF_SHORT, std::array<uint64_t, 8>{1, 1, 0, 1, 1025, 0, 1, 2}),
      Tag::of_text(42112, R"(<GDALMetadata><Item sample="0" role="scale">2</Item></GDALMetadata>)"),
      Tag::of_text(42113, "64"),
      Tag::of_reals(50844, std::vector(92, 1.0)),
      Tag::of_integers(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, std::array<uint64_t, 2>{11811, 100}),
      {TIFFTAG_EXIFIFD, TIFF_LONG, {}, {maker, {40965, TIFF_LONG, {}, {maker}}}}};
  const std::string extras = from_hex("4a494a49 6c62616c 02000000 6100 6200");
  const std::vector<Tag> imagej{
      description_tag("ImageJ=1\nimages=3\nslices=3\n"),
      Tag::of_integers(50838, TIFF_LONG, std::array<uint64_t, 3>{12, 2, 2}),
      Tag::of_bytes(50839, TIFF_BYTE, as_bytes(extras))};
  return {tiff_of({map, level}), tiff_of({level, {}, {}}), tiff_of({imagej}),
          tiff_of({{{TIFFTAG_SUBIFD, TIFF_LONG, {}, level}}, {}})};
}

std::vector<std::string> description_seeds() {
  return {
      R"(<?xml version="1.0"?><!-- a --><OME UUID="u"><Image ID="a>b"><Pixels SizeC="2" SizeZ='2' )"
      R"(DimensionOrder="XYZCT" Type="uint8" PhysicalSizeX="0.5" PhysicalSizeYUnit="nm"><Channel/>)"
      R"(<Channel></Channel><TiffData IFD="0" PlaneCount="3"><UUID>u</UUID></TiffData>)"
      R"(<TiffData IFD="3" FirstC="1" FirstZ="1"/><Plane/></Pixels><ROIRef/></Image><ROI/></OME>)",
      "ImageJ=1.54\nimages=4\nchannels=2\nframes=2\nunit=um\nyunit=nm\nxorigin=3\nmin=0\n",
      R"({"shape": [2, 2, 8, 8, 1], "axes": "TZYXC", "name": "a", "gain": NaN})",
      "shape=(4, 8, 8)"};
}

/// Both of our compressors must be undone exactly. The input is repeated, by a count that its first
/// byte gives, so that it can fill a table or a window. Returns whether that count is odd.
bool compress_and_expand(std::string_view input) {
  if (input.empty()) return false;
  std::string plain;
  const size_t repeats = 1 + static_cast<uint8_t>(input[0]) % (1 + 50'000 / input.size());
  for (size_t i = 0; i < repeats; ++i) plain += input.substr(i % input.size());
  std::vector<std::byte> back(plain.size());
  std::vector<std::byte> coded(most_tiff_code_bytes(std::ssize(plain)));
  coded.resize(make_tiff_codes(as_bytes(plain), coded.data()));
  require(expand_tiff_codes(coded, back) == std::ssize(plain) && as_text(back) == plain);
  back = std::vector<std::byte>(plain.size());
  coded = std::vector<std::byte>(most_deflated_differences(std::ssize(plain)));
  coded.resize(deflate_differences(as_bytes(plain), coded.data()));
  require(Inflater().inflate(coded, back) == std::ssize(plain) && as_text(back) == plain);
  return repeats % 2 == 1;
}

}  // namespace

std::vector<FuzzTarget> tiff_targets() {
  return {
      {"tiff_pages", page_seeds(),
       [](std::string_view input) { return succeeds([&] { copy_pages(input); }); }},
      {"tiff_description", description_seeds(),
       [](std::string_view input) {
         bool is_kept = false;
         succeeds([&] { is_kept = copy_pages(tiff_of({{description_tag(input)}, {}, {}, {}})); });
         return is_kept;
       }},
      {"tiff_compression", {"baaaaaaaaaaaaaaabcabcabcdabcdabcde", "z01"}, compress_and_expand}};
}

}  // namespace pixlane::test
