// GIF's first frame. giflib reads the blocks, and `lzw.h` expands the frame's codes, which is
// several times as fast as giflib. giflib also checks later frames, without holding them.
#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <vector>

#include "codecs/lzw.h"
#include "codecs/row_decoder.h"
#include "codecs/samples.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

class GifDecoder final : public RowDecoder {
 public:
  GifDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), partial_(options.partial) {
    int error = 0;
    gif_.reset(DGifOpen(this, on_read, &error));
    if (gif_ == nullptr) fail_with(error);
    if (!find_frame()) {
      fail<DecodeError>("the GIF is {}", ran_out_ ? "truncated" : "damaged: it has no picture");
    }
    const GifImageDesc& frame = gif_->Image;
    frame_ = {frame.Top, frame.Left, frame.Height, frame.Width};
    if (frame_.height < 1 || frame_.width < 1) {
      fail<DecodeError>("the GIF is damaged: its size is {}x{}", frame_.height, frame_.width);
    }
    read_palette(frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap);
    // A frame that sticks out of the screen enlarges it.
    declare({"gif", std::max<int64_t>(gif_->SHeight, frame_.bottom()),
             std::max<int64_t>(gif_->SWidth, frame_.right()), 1, 8, "palette"},
            transparent_ != NO_TRANSPARENT_COLOR && options.alpha ? 4 : 3);
  }
  GifDecoder(const GifDecoder&) = delete;
  GifDecoder& operator=(const GifDecoder&) = delete;
  ~GifDecoder() override = default;

  std::string examine_rest() override {
    std::vector<GifPixelType> row;
    while (find_frame()) {
      row.resize(static_cast<size_t>(gif_->Image.Width));
      if (row.empty() || gif_->Image.Height == 0) return "a later frame has no pixels";
      for (int y = 0; y < gif_->Image.Height; ++y) {
        InterruptScope::poll();
        check(DGifGetLine(gif_.get(), row.data(), gif_->Image.Width));
      }
    }
    return ran_out_ ? "it has no end marker" : "";
  }

 private:
  struct Closer {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  /// The last block's terminator may be missing, so a single byte past the end reads as one.
  static int on_read(GifFileType* gif, GifByteType* to, int count) {
    GifDecoder& self = *static_cast<GifDecoder*>(gif->UserData);
    if (count > self.file_.size() - self.position_) {
      self.ran_out_ = true;
      *to = 0;
      return count == 1 ? 1 : 0;
    }
    try {
      std::copy_n(self.file_.view(self.position_, count).data(), count,
                  reinterpret_cast<std::byte*>(to));
    } catch (...) {
      self.read_error_ = std::current_exception();
      return 0;
    }
    self.position_ += count;
    return count;
  }

  [[noreturn]] void fail_with(int error) const {
    if (read_error_) std::rethrow_exception(read_error_);
    if (ran_out_) fail<DecodeError>("the GIF is truncated");
    if (error == D_GIF_ERR_NOT_ENOUGH_MEM) throw std::bad_alloc();
    const char* message = GifErrorString(error);
    fail<DecodeError>("the GIF is damaged: {}", message != nullptr ? message : "it cannot be read");
  }

  void check(int status) const {
    if (status == GIF_ERROR) fail_with(gif_->Error);
  }

  /// Reads up to the pixels of the next frame. Returns false if there is none.
  bool find_frame() {
    for (;;) {
      // Some writers leave zeros between blocks.
      while (position_ < file_.size() && file_.view(position_, 1)[0] == std::byte{0}) ++position_;
      ran_out_ = position_ == file_.size();
      GifRecordType type = TERMINATE_RECORD_TYPE;
      if (!ran_out_) check(DGifGetRecordType(gif_.get(), &type));
      if (type == TERMINATE_RECORD_TYPE) return false;
      if (type == EXTENSION_RECORD_TYPE) {
        read_extension();
      } else {
        check(DGifGetImageHeader(gif_.get()));
      }
      if (ran_out_) fail_with(0);
      if (type == IMAGE_DESC_RECORD_TYPE) return true;
    }
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  /// Without one, the indices are levels of gray.
  void read_palette(const ColorMapObject* map) {
    for (int i = 0; i < (map != nullptr ? map->ColorCount : 256); ++i) {
      const auto level = static_cast<GifByteType>(i);
      const GifColorType colour =
          map != nullptr ? map->Colors[i] : GifColorType{level, level, level};
      palette_[i] = {colour.Red, colour.Green, colour.Blue, 255};
    }
    if (transparent_ != NO_TRANSPARENT_COLOR) palette_[transparent_][3] = 0;
  }

  /// Fills `indices_`, and returns how many are there.
  int64_t read_indices() {
    std::vector<uint8_t> codes;
    int root_bits = 0;
    GifByteType* block = nullptr;
    int status = DGifGetCode(gif_.get(), &root_bits, &block);
    for (; status == GIF_OK && block != nullptr; status = DGifGetCodeNext(gif_.get(), &block)) {
      codes.insert(codes.end(), block + 1, block + 1 + block[0]);
    }
    if (!partial_ || read_error_) check(status);
    if (root_bits > 8) fail_with(D_GIF_ERR_IMAGE_DEFECT);
    const int64_t count = frame_.height * frame_.width;
    indices_ = Buffer(count);
    const int64_t made = expand_gif_codes(std::as_bytes(std::span(codes)), root_bits,
                                          {indices_.data(), static_cast<size_t>(count)});
    if (made < count && !partial_) fail_with(D_GIF_ERR_IMAGE_DEFECT);
    return made;
  }

  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    struct Pass {
      int64_t first;
      int64_t step;
    };
    static constexpr auto kPasses = std::to_array<Pass>({{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}});
    // Around the frame, as in Pillow, is the transparent index or else the first.
    line_.resize(static_cast<size_t>(shape().width),
                 static_cast<uint8_t>(std::max(transparent_, 0)));
    rows_.resize(static_cast<size_t>(frame_.height));
    const int64_t whole_rows = read_indices() / frame_.width;
    const std::span<const Pass> passes = kPasses;
    int64_t stored = 0;
    for (const Pass& pass : gif_->Image.Interlace ? passes.subspan(1) : passes.first(1)) {
      for (int64_t y = pass.first; y < frame_.height && stored < whole_rows; y += pass.step) {
        rows_[y] = stored_row(stored++);
      }
    }
  }

  [[nodiscard]] uint8_t* stored_row(int64_t i) const {
    return reinterpret_cast<uint8_t*>(indices_.data()) + i * frame_.width;
  }

  bool read_row(int64_t y, std::byte* to) override {
    const Shape size = shape();
    const bool in_frame = y >= frame_.top && y < frame_.bottom();
    if (in_frame && rows_[y - frame_.top] == nullptr) return false;
    if (!in_frame || frame_.width < size.width) {
      palette_.expand(line_.data(), size.width, size.channels, to);
    }
    if (in_frame) {
      palette_.expand(rows_[y - frame_.top], frame_.width, size.channels,
                      to + frame_.left * size.channels);
    }
    return true;
  }

  ByteReader file_;
  int64_t position_ = 0;
  std::exception_ptr read_error_;  // It cannot be thrown through giflib.
  bool partial_;
  bool ran_out_ = false;
  std::unique_ptr<GifFileType, Closer> gif_;
  Rect frame_;
  int transparent_ = NO_TRANSPARENT_COLOR;
  Palette palette_;
  Buffer indices_;
  std::vector<const uint8_t*> rows_;  // Of the frame. Null where the data has run out.
  std::vector<uint8_t> line_;
};

constexpr auto kSignatures = std::to_array<std::string_view>({"GIF87a", "GIF89a"});
constexpr auto kExtensions = std::to_array<std::string_view>({".gif"});

}  // namespace

constinit const Codec kGif{"GIF", kSignatures, kExtensions, open_as<GifDecoder>, nullptr};

}  // namespace pixlane::detail
