#include "codecs/tiff/writer.h"

#include <algorithm>

#include "codecs/tiff/chain.h"
#include "codecs/tiff/encoder.h"
#include "codecs/tiff/stack.h"
#include "codecs/tiff/tags.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "core/threads.h"
#include "core/turns.h"

namespace pixlane::detail {
namespace {

/// It leaves room for tags within 4 GiB.
constexpr int64_t kMostClassicBytes = 4'000'000'000;
/// BigTIFF's. The other kind leaves half of it unused.
constexpr int64_t kBigHeaderBytes = 16;
/// This holds the tags of some 500 plain pages.
constexpr int64_t kMostWaitingBytes = int64_t{1} << 20;

}  // namespace

/// Directories wait in memory for a while, because their form depends on whether the file is a
/// BigTIFF. For a few hundred pages that is then known; for more it is foreseen.
struct TiffWriter::File {
  File(WriteOptions write_options, Put put_bytes, int64_t page_count)
      : options(std::move(write_options)),
        put(std::move(put_bytes)),
        pages(page_count),
        stack(pages, options.dpi.has_value()) {}

  /// Returns where so many bytes may go.
  int64_t reserve(int64_t bytes) {
    const auto start = round_up<int64_t>(end, 2);
    end = start + bytes;
    return start;
  }

  /// Returns where its entries are, and leaves `last_link` at its link to the next.
  int64_t store(std::span<const Tag> tags) {
    const StoredDirectory directory = lay_out_directory(tags, reserve(0), is_big);
    put(reserve(std::ssize(directory.bytes)), directory.bytes);
    if (!is_big && end >= int64_t{1} << 32) {
      fail<LimitError>(
          "the TIFF passes 4 GiB, but its first {} pages were too small to make it a BigTIFF; "
          "write "
          "its largest page first",
          pages_before_choice);
    }
    last_link = end - (is_big ? 8 : 4);
    return directory.entries_offset;
  }

  void store_waiting(bool is_last) {
    if (pages_before_choice == 0) {
      pages_before_choice = started;
      const int64_t to_come =
          pages > 0 ? pages - std::max(started, reserved_pages) : kMostTiffDirectories;
      const int64_t each = largest_page + waiting_bytes / started;
      const double foreseen =
          static_cast<double>(is_last ? 0 : to_come) * static_cast<double>(each);
      is_big |= static_cast<double>(end + waiting_bytes + stack.held_bytes()) + foreseen >
                kMostClassicBytes;
    }
    for (const std::vector<Tag>& tags : waiting) {
      const int64_t link = last_link;
      const int64_t offset = store(tags);
      if (link > 0) put(link, link_to(offset, is_big));
      if (second_directory == 0) (link > 0 ? second_directory : first_directory) = offset;
    }
    waiting.clear();
    waiting_bytes = 0;
  }

  WriteOptions options;
  Put put;
  int64_t pages;
  StackWriter stack;
  int64_t started = 0;
  int64_t end = kBigHeaderBytes;
  int64_t series_next = 0;  // Where the next page goes, in the room that its series has reserved.
  int64_t reserved_pages = 0;  // The pages before this one have their room.
  int64_t largest_page = 0;    // The most that such a page could take.
  bool is_big = false;
  int64_t pages_before_choice = 0;  // 0 until `is_big` is settled.
  std::vector<std::vector<Tag>> waiting;
  int64_t waiting_bytes = 0;
  std::vector<Tag> first_tags;  // Kept if the stack's description comes late.
  int64_t first_directory = 0;
  int64_t second_directory = 0;
  int64_t last_link = 0;
};

struct TiffWriter::Page {
  explicit Page(const PageEncoder& page_encoder) : encoder(page_encoder) {}

  PageEncoder encoder;
  std::vector<std::array<uint16_t, 4>> palette;
  std::vector<Tag> tags;
  int64_t start = 0;  // Of its blocks, if they are not compressed.

  Turns rows_stored;  // A band's turn is its first row. It guards the file, and the members below.
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> sizes;
};

TiffWriter::TiffWriter(WriteOptions options, Put put, int64_t pages)
    : file_(std::make_unique<File>(std::move(options), std::move(put), pages)) {}

TiffWriter::~TiffWriter() = default;

void TiffWriter::start_page(const Shape& shape, Metadata metadata) {
  File& file = *file_;
  if (std::max(file.pages, ++file.started) > kMostTiffDirectories) {
    fail<LimitError>("a TIFF may have at most {} pages", kMostTiffDirectories);
  }
  page_ = std::make_unique<Page>(
      PageEncoder(shape, metadata.channels, file.options, file.stack.wants_planes(metadata)));
  Page& page = *page_;
  const PageEncoder& encoder = page.encoder;
  if (encoder.is_bilevel()) {
    metadata.profile = {};
    metadata.channels.no_data.reset();
  }
  if (const std::optional<double> dpi = file.options.dpi) {
    metadata.resolution = {*dpi, *dpi};
    metadata.unit = RESUNIT_INCH;
  }
  const int64_t alike = file.stack.add_page(encoder.form(), metadata, page.tags);
  add_metadata_tags(metadata, encoder.form(), page.tags);
  page.palette = std::move(metadata.palette);

  // A page of Group 4 never comes near its worst.
  const int64_t most = encoder.is_bilevel() ? 2 * encoder.plain_bytes() : encoder.most_bytes();
  file.largest_page = std::max(file.largest_page, most);
  if (file.pages_before_choice == 0) file.is_big |= encoder.plain_bytes() > kMostClassicBytes;
  if (encoder.is_compressed()) return;
  // ImageJ and tifffile read an uncompressed stack in one piece, from its first page on.
  if (alike > 0) {
    file.series_next = file.reserve(alike * encoder.plain_bytes());
    file.reserved_pages = file.started - 1 + alike;
  }
  page.start = std::exchange(file.series_next, file.series_next + encoder.plain_bytes());
}

int64_t TiffWriter::strip_rows() const { return page_->encoder.block_rows(); }

int64_t TiffWriter::working_bytes(int64_t rows) const { return page_->encoder.working_bytes(rows); }

/// Each tag, and each block's two numbers, may be held as metadata, as a tag, as a copy of that, in
/// a classic file's form and as stored bytes.
int64_t TiffWriter::held_bytes() const {
  const int64_t palette = page_->palette.empty() ? 0 : int64_t{8} << page_->encoder.form().bits;
  return 5 * (16 * page_->encoder.block_count() + weight_of(page_->tags) + palette) +
         weight_of(file_->first_tags) + file_->stack.held_bytes() +
         (file_->pages == 1 ? 0 : kMostWaitingBytes);
}

void TiffWriter::write(int64_t top, const ImageView& band) {
  Page& page = *page_;
  const PageEncoder::Blocks blocks = page.encoder.encode(top, band);

  page.rows_stored.wait_for(top);
  page.offsets.resize(page.encoder.block_count());
  page.sizes.resize(page.encoder.block_count());
  // Neighbours in the file are stored together.
  Extent run;
  const std::byte* unstored = blocks.list.front().bytes.data();
  const auto store_run = [&] {
    if (run.bytes > 0) file_->put(run.offset, {unstored, static_cast<size_t>(run.bytes)});
    unstored += run.bytes;
  };
  for (const PageEncoder::Block& block : blocks.list) {
    const int64_t size = std::ssize(block.bytes);
    const int64_t offset = page.encoder.is_compressed()
                               ? std::exchange(file_->end, file_->end + size)
                               : page.start + block.plain_offset;
    if (offset != run.offset + run.bytes) {
      store_run();
      run = {offset, 0};
    }
    run.bytes += size;
    page.offsets[block.index] = offset;
    page.sizes[block.index] = size;
  }
  store_run();
  page.rows_stored.pass(band.shape.height);
}

void TiffWriter::write(const ImageView& image, int threads) {
  constexpr int64_t kBandBytes = int64_t{1} << 20;
  const int64_t height = image.shape.height;
  const int64_t rows =
      strip_rows() * std::max<int64_t>(kBandBytes / (strip_rows() * image.shape.row_bytes()), 1);
  parallel_for(divide_up(height, rows), threads, [&](int64_t band) {
    write(band * rows, rows_of(image, band * rows, std::min(rows, height - band * rows)));
  });
}

void TiffWriter::finish_page() {
  File& file = *file_;
  Page& page = *page_;
  page.offsets.resize(page.encoder.block_count());
  page.sizes.resize(page.encoder.block_count());
  page.encoder.add_tags(std::move(page.offsets), std::move(page.sizes), page.palette, page.tags);
  // Unmarked, a tiled page might pass for a level of the one before it.
  if (file.options.tile && file.pages != 1) {
    page.tags.push_back(Tag::of_integer(TIFFTAG_SUBFILETYPE, TIFF_LONG, FILETYPE_PAGE));
  }
  if (file.started == 1 && file.stack.is_late()) file.first_tags = page.tags;
  file.waiting_bytes += weight_of(page.tags);
  file.waiting.push_back(std::move(page.tags));
  if (file.waiting_bytes > kMostWaitingBytes) file.store_waiting(file.started == file.pages);
}

void TiffWriter::finish() {
  File& file = *file_;
  file.store_waiting(true);
  const std::string description = file.stack.is_late() ? file.stack.late_description() : "";
  if (!description.empty()) {
    // A second copy of the first directory, which has the description, takes its place in the
    // chain.
    std::vector<Tag>& tags = file.first_tags;
    std::erase_if(tags, [](const Tag& tag) { return tag.number == TIFFTAG_IMAGEDESCRIPTION; });
    tags.push_back(Tag::of_text(TIFFTAG_IMAGEDESCRIPTION, description));
    file.first_directory = file.store(tags);
    file.put(file.last_link, link_to(file.second_directory, file.is_big));
  }
  file.put(0, tiff_header(file.first_directory, file.is_big));
}

}  // namespace pixlane::detail
