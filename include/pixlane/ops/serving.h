// The steps from which a vision model's inputs are built.
#pragma once

#include <string>
#include <vector>

#include "pixlane/ops/geometry.h"
#include "pixlane/parameters.h"

namespace pixlane {

/// Each is named after the model whose arithmetic it has; see docs/serving.md.
enum class SizeRule : uint8_t {
  kWithin,
  kDetr,
  kYolos,
  kVilt,
  kPaddle,
  kSam,
  kJanus,
  kIdefics3,
  kDonut,
  kPixtral,
  kDpt,
  kDptStretch,
  kGlpn,
  kQwen2Vl,
  kGlm4v,
  kPaddleOcr,
  kOvis,
  kSiglip2,
  kGemma4,
  kTvp,
  kIdefics2
};

enum class TileRule : uint8_t { kPanAndScan, kLlavaNext, kInternVl, kCohere2, kOvis2, kIdefics3 };

enum class PatchOrder : uint8_t { kRows, kBlocks };

namespace detail {
template <>
inline constexpr auto kWords<SizeRule> = std::to_array<std::string_view>(
    {"within",   "detr",      "yolos",   "vilt",    "paddle",      "sam",  "janus",
     "idefics3", "donut",     "pixtral", "dpt",     "dpt_stretch", "glpn", "qwen2_vl",
     "glm4v",    "paddleocr", "ovis",    "siglip2", "gemma4",      "tvp",  "idefics2"});
template <>
inline constexpr auto kWords<TileRule> = std::to_array<std::string_view>(
    {"pan_and_scan", "llava_next", "internvl", "cohere2", "ovis2", "idefics3"});
template <>
inline constexpr auto kWords<PatchOrder> = std::to_array<std::string_view>({"rows", "blocks"});
}  // namespace detail

struct ResizeByRule {
  SizeRule rule = SizeRule::kWithin;
  std::optional<Size> size{};
  Filter filter = Filter::kBilinear;
  Size multiple = 1;
  std::optional<int64_t> min_size{};
  std::optional<int64_t> max_size{};
  std::optional<int64_t> min_pixels{};
  std::optional<int64_t> max_pixels{};
  int64_t frames = 1;
  Compat compat = Compat::kPillow;
  bool antialias = true;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "resize_by_rule",
        Role::kStep,
        "Resample to the size that a model's rule gives for the image.",
        Field{"rule", &ResizeByRule::rule, Use::kRequired, "The model whose arithmetic is used."},
        Field{"size", &ResizeByRule::size, Use::kOptional,
              "The side or the box that the rule aims for."},
        filter_field<ResizeByRule>(),
        Field{"multiple", &ResizeByRule::multiple, Use::kKeyword,
              "The height and the width become multiples of this."},
        Field{"min_size", &ResizeByRule::min_size, Use::kKeyword,
              "The shortest that a side may be."},
        Field{"max_size", &ResizeByRule::max_size, Use::kKeyword,
              "The longest that a side may be."},
        Field{"min_pixels", &ResizeByRule::min_pixels, Use::kKeyword, "The least area."},
        Field{"max_pixels", &ResizeByRule::max_pixels, Use::kKeyword, "The greatest area."},
        Field{"frames", &ResizeByRule::frames, Use::kKeyword,
              "How many times each pixel counts towards the area."},
        resize_compat_field<ResizeByRule>(),
        antialias_field<ResizeByRule>(Use::kKeyword)};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const ResizeByRule&) const = default;
};

struct CenterCropShare {
  Numbers share{1};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "center_crop_share", Role::kStep,
        "Cut out the middle, in proportion to the image's short side.",
        Field{"share", &CenterCropShare::share, Use::kRequired,
              "The height and the width as shares of that side, or one for both.", only(1, 2)}}
        .with(kKeepsValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const CenterCropShare&) const = default;
};

struct PadToMultiple {
  int64_t multiple = 1;
  bool square = false;
  bool center = false;
  int64_t at_least = 0;
  Border border = Border::kConstant;
  PerChannel fill = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "pad_to_multiple",
        Role::kStep,
        "Add a border below and on the right, up to a multiple or a square.",
        Field{"multiple", &PadToMultiple::multiple, Use::kOptional,
              "The height and the width become multiples of this."},
        Field{"square", &PadToMultiple::square, Use::kKeyword, "Make the sides equal."},
        Field{"center", &PadToMultiple::center, Use::kKeyword,
              "Put half of the border, rounded down, above and on the left."},
        Field{"at_least", &PadToMultiple::at_least, Use::kKeyword,
              "The fewest rows and columns to add."},
        Field{"border", &PadToMultiple::border, Use::kKeyword, "What the border holds."},
        Field{"fill", &PadToMultiple::fill, Use::kKeyword,
              "The value of a constant border, in the image's own range."}}
        .with(kKeepsValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const PadToMultiple&) const = default;
};

struct SwapRedBlue {
  static constexpr auto signature() {
    using namespace detail;
    return Signature{"swap_red_blue", Role::kStep, "Turn RGB into BGR, or back."};
  }
  static void lower(detail::Chain& chain);
  bool operator==(const SwapRedBlue&) const = default;
};

struct Tiles {
  TileRule rule = TileRule::kInternVl;
  Size size{};
  Filter filter = Filter::kBilinear;
  int64_t min_tiles = 1;
  int64_t max_tiles = 12;
  double min_ratio = 1;
  std::vector<double> canvases{};
  std::optional<Size> thumbnail{};
  Compat compat = Compat::kPillow;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "tiles",
        Role::kStep,
        "Make tiles and a thumbnail from one decode. Later steps run on each of them.",
        Field{"rule", &Tiles::rule, Use::kRequired, "The model whose arithmetic is used."},
        Field{"size", &Tiles::size, Use::kRequired,
              "A tile's height and width. For pan_and_scan, the shortest that its sides may be."},
        filter_field<Tiles>(),
        Field{"min_tiles", &Tiles::min_tiles, Use::kKeyword, "For internvl: the fewest tiles."},
        Field{"max_tiles", &Tiles::max_tiles, Use::kKeyword,
              "The most tiles, not counting the thumbnail. llava_next and idefics3 do not use it."},
        Field{"min_ratio", &Tiles::min_ratio, Use::kKeyword,
              "For pan_and_scan: an image whose sides have a lesser ratio is left whole."},
        Field{"canvases", &Tiles::canvases, Use::kKeyword,
              "For llava_next: the height and the width of each canvas to choose from, in turn."},
        Field{"thumbnail", &Tiles::thumbnail, Use::kKeyword,
              "The thumbnail's size, if it is not a tile's."},
        resize_compat_field<Tiles>()}
        .with(kMakesViews);
  }
  void check() const;
  bool operator==(const Tiles&) const = default;
};

struct Patches {
  int64_t size = 0;
  int64_t merge = 1;
  PatchOrder order = PatchOrder::kRows;
  int64_t frames = 1;
  bool flatten = true;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "patches",
        Role::kStep,
        "Cut the image into a sequence of squares. A later to_tensor arranges each one's axes.",
        Field{"size", &Patches::size, Use::kRequired, "A patch's side."},
        Field{"merge", &Patches::merge, Use::kOptional,
              "The side, in patches, of a block that the model makes into one token."},
        Field{"order", &Patches::order, Use::kOptional,
              "rows goes through the image row by row, and blocks goes block by block."},
        Field{"frames", &Patches::frames, Use::kKeyword,
              "How many times each patch is repeated, as if the image were a still video."},
        Field{"flatten", &Patches::flatten, Use::kKeyword, "Make each patch one vector."}}
        .with(kMakesViews);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Patches&) const = default;
};

/// Each text is the name of an output. One that is empty is not made.
struct Outputs {
  std::string pixels = "pixel_values";
  std::string mask{};
  std::string original_size{};
  std::string size{};
  std::string grid{};
  std::string frame_grid{};
  std::string positions{};
  std::string count{};
  std::string crops{};
  std::string merge{};
  bool concatenate = false;
  bool pad = false;
  std::optional<Size> pad_size{};
  std::optional<int64_t> pad_patches{};
  int64_t max_bytes = int64_t{1} << 30;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "outputs",
        Role::kStep,
        "Join a batch's results into named arrays, as a model takes them. It is the last step.",
        Field{"pixels", &Outputs::pixels, Use::kOptional, "The name of the images or patches."},
        Field{"mask", &Outputs::mask, Use::kKeyword,
              "That of a mask, which is 0 for each pixel or patch that is padding."},
        Field{"original_size", &Outputs::original_size, Use::kKeyword,
              "That of each source's height and width."},
        Field{"size", &Outputs::size, Use::kKeyword, "That of those before the padding."},
        Field{"grid", &Outputs::grid, Use::kKeyword,
              "That of the rows and columns of tiles or patches."},
        Field{"frame_grid", &Outputs::frame_grid, Use::kKeyword,
              "That of the same, after a 1 for the time."},
        Field{"positions", &Outputs::positions, Use::kKeyword,
              "That of each patch's column and row, which are -1 for padding."},
        Field{"count", &Outputs::count, Use::kKeyword,
              "That of the number of tiles with the thumbnail, or of blocks of patches."},
        Field{"crops", &Outputs::crops, Use::kKeyword, "That of one less than this number."},
        Field{"merge", &Outputs::merge, Use::kKeyword, "That of the patches' merge."},
        Field{"concatenate", &Outputs::concatenate, Use::kKeyword,
              "Put all the sources' tiles or patches on one axis."},
        Field{"pad", &Outputs::pad, Use::kKeyword,
              "Pad each axis with zeros, up to the longest in the batch."},
        Field{"pad_size", &Outputs::pad_size, Use::kKeyword,
              "Pad each image with zeros, below and on the right, up to this size."},
        Field{"pad_patches", &Outputs::pad_patches, Use::kKeyword,
              "Pad each source's patches with zeros, up to this number."},
        Field{"max_bytes", &Outputs::max_bytes, Use::kKeyword,
              "Refuse a source, from its header, if its share of an output would be larger."}}
        .with(kMakesViews | kTakesTensors);
  }
  void check() const;
  bool operator==(const Outputs&) const = default;
};

}  // namespace pixlane
