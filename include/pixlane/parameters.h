// The types of operators' parameters, and the field lists that declare them.
//
// An operator is a plain struct. Its `signature()` names and explains each field once; recipes, the
// command line, the Python wrappers and the operator reference are all made from that list.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "pixlane/image.h"

namespace pixlane {

enum class Filter : uint8_t { kNearest, kBox, kBilinear, kHamming, kBicubic, kLanczos, kArea };

/// The library whose bytes are reproduced. `kPillow` is Pillow 13, which changed the order of a
/// resize's two passes for some sizes; `kPillow12` resizes as Pillow 12.3 does. `kExact` is no
/// library's: it is the result with no rounding.
enum class Compat : uint8_t {
  kPillow,
  kPillow12,
  kTorchvisionTensor,
  kOpencv,
  kHuggingface,
  kExact,
  kSkimage
};

/// What lies outside an image `abcd`: a fill value, `aa|abcd|dd`, `ba|abcd|dc` or `cb|abcd|cb`.
enum class Border : uint8_t { kConstant, kReplicate, kReflect, kReflect101 };

/// The same four, by torchvision's names. Its `kReflect` is `Border::kReflect101`.
enum class PaddingMode : uint8_t { kConstant, kEdge, kSymmetric, kReflect };

enum class Direction : uint8_t { kHorizontal, kVertical };

/// Where a centre crop's half pixel goes. These are the ways of torchvision, of Transformers'
/// Pillow and torchvision back ends, and of PaddlePaddle. `kEven` pads as `kTruncate` does.
enum class Rounding : uint8_t { kEven, kFloor, kTruncate, kEvenAlways };

/// The channels and depth that a file is read as. `kAuto` is what a pipeline without a `Decode`
/// step uses. It keeps the depth. It gives RGB for an array, and keeps the channels for a measure
/// or an image file. `kIndex` is for masks.
enum class Mode : uint8_t { kRgb, kGray, kRgba, kNative, kAuto, kIndex };

/// `{height, width}`, or one number: the short side for `Resize`, a square elsewhere.
struct Size {
  int64_t height = 0;
  int64_t width = 0;
  bool single = false;  ///< It was given as one number.

  Size() = default;
  Size(int64_t side) : height(side), width(side), single(true) {}
  Size(int64_t rows, int64_t columns) : height(rows), width(columns) {}

  bool operator==(const Size&) const = default;
};

/// A closed interval.
struct Range {
  double low = 0;
  double high = 0;

  bool operator==(const Range&) const = default;
};

/// One number for all channels, or one for each.
struct PerChannel {
  std::vector<double> values;

  PerChannel(double value) : values{value} {}
  PerChannel(std::initializer_list<double> each) : values(each) {}
  explicit PerChannel(std::vector<double> each) : values(std::move(each)) {}

  double operator[](int channel) const {
    return values[values.size() == 1 ? 0 : static_cast<size_t>(channel)];
  }
  bool operator==(const PerChannel&) const = default;
};

/// A few numbers, or none. The parameter says how many it takes, and what they mean.
struct Numbers {
  std::vector<double> values;

  Numbers() = default;
  Numbers(double value) : values{value} {}
  Numbers(std::initializer_list<double> each) : values(each) {}
  explicit Numbers(std::vector<double> each) : values(std::move(each)) {}

  bool operator==(const Numbers&) const = default;
};

/// A filter's weights: one row as `{1, 2, 1}`, several as `{{1, 2}, {3, 4}}`, or none.
struct Weights {
  std::vector<std::vector<double>> rows;

  Weights() = default;
  Weights(std::initializer_list<double> row) : rows{std::vector<double>(row)} {}
  Weights(std::initializer_list<std::initializer_list<double>> all)
      : rows(all.begin(), all.end()) {}
  explicit Weights(std::vector<double> row) : rows{std::move(row)} {}
  explicit Weights(std::vector<std::vector<double>> all) : rows(std::move(all)) {}

  bool operator==(const Weights&) const = default;
};

/// A circle of samples for a local binary pattern.
struct LbpScale {
  int64_t points = 8;
  double radius = 1;

  bool operator==(const LbpScale&) const = default;
};

/// A device's palette: grays as `{0, 85, 170, 255}`, RGB as `{{0, 0, 0}, {200, 30, 30}}`, or none.
struct Colours {
  std::vector<std::vector<int>> entries;

  Colours() = default;
  Colours(std::initializer_list<int> grays) {
    for (const int gray : grays) entries.push_back({gray});
  }
  Colours(std::initializer_list<std::initializer_list<int>> each)
      : entries(each.begin(), each.end()) {}
  explicit Colours(std::vector<std::vector<int>> each) : entries(std::move(each)) {}

  /// From a CSV file that has one on each line.
  static Colours load(const std::filesystem::path& path);
  bool operator==(const Colours&) const = default;
};

/// A fill, or `std::nullopt` for noise.
using FillOrNoise = std::optional<PerChannel>;

/// Not part of the stable interface.
namespace detail {

class Chain;
struct Annotation;

// The words for each enumeration's values, in order.
template <class Enum>
inline constexpr std::array<std::string_view, 0> kWords{};
template <>
inline constexpr auto kWords<Filter> = std::to_array<std::string_view>(
    {"nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"});
template <>
inline constexpr auto kWords<Compat> = std::to_array<std::string_view>(
    {"pillow", "pillow12", "torchvision_tensor", "opencv", "huggingface", "exact", "skimage"});
template <>
inline constexpr auto kWords<Border> =
    std::to_array<std::string_view>({"constant", "replicate", "reflect", "reflect101"});
template <>
inline constexpr auto kWords<PaddingMode> =
    std::to_array<std::string_view>({"constant", "edge", "symmetric", "reflect"});
template <>
inline constexpr auto kWords<Direction> =
    std::to_array<std::string_view>({"horizontal", "vertical"});
template <>
inline constexpr auto kWords<Rounding> =
    std::to_array<std::string_view>({"even", "floor", "truncate", "even_always"});
template <>
inline constexpr auto kWords<Mode> =
    std::to_array<std::string_view>({"rgb", "gray", "rgba", "native", "auto", "index"});
template <>
inline constexpr auto kWords<DType> = std::to_array<std::string_view>(
    {"uint8", "uint16", "float32", "float16", "bfloat16", "int32", "uint32", "int64", "float64",
     "int8", "int16", "uint64", "bool"});
template <>
inline constexpr auto kWords<Layout> =
    std::to_array<std::string_view>({"hwc", "chw", "hw", "vector", "scalar"});
template <class Enum>
inline constexpr auto kWords<std::optional<Enum>> = kWords<Enum>;
// And how many numbers a field may choose to take.
template <>
inline constexpr auto kWords<Numbers> =
    std::to_array<std::string_view>({"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"});

template <class Enum>
constexpr std::string_view word(Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < kWords<Enum>.size() ? kWords<Enum>[index] : "?";
}

/// A subset of an enumeration, or the counts that `Numbers` may have, for `Field::choices`.
template <class... Enum>
constexpr uint32_t only(Enum... values) {
  return ((1U << static_cast<unsigned>(values)) | ...);
}

enum class Use : uint8_t {
  kRequired,
  kOptional,  ///< The default is the struct's own.
  kKeyword,   ///< Optional, and keyword-only in Python.
  kStepOnly,  ///< As `kKeyword`, but of no use to a function or a command.
  /// As `kKeyword`, but a recipe leaves out its default. Stored states name their recipe by its
  /// text, so a field that is added to a released operator must be of this kind.
  kAddition,
};

template <class Operator, class Type>
struct Field {
  std::string_view name;
  Type Operator::* member;
  Use use;
  std::string_view doc;
  uint32_t choices = ~0U;
};
template <class Operator, class Type, class... Rest>
Field(const char*, Type Operator::*, Rest...) -> Field<Operator, Type>;

enum class Role : uint8_t {
  kFunction,  ///< A function and a step.
  kRandom,    ///< A step that draws random numbers.
  kSource,    ///< A first step, which says how files are read.
  kMeasure,   ///< A function and a last step, whose result is not an image.
  kStep,      ///< A step that draws nothing, and has no function.
};

/// What code outside an operator needs to know about it. Traits are bits, which combine.
enum Trait : uint16_t {
  kReadsNative = 1,    ///< In mode auto, it sees the channels that a file stores.
  kReadsOnWhite = 2,   ///< In mode auto, what is transparent in a file is laid on white first.
  kKeepsValues = 4,    ///< It only moves pixels, apart from a fill, so a palette stays valid.
  kMakesDots = 8,      ///< A lossy format would spoil its result, so a job does not choose one.
  kMakesCodes = 16,    ///< Its values are codes, so a job refuses a lossy format.
  kTakesTensors = 32,  ///< It can follow `ToTensor`.
  kPicksValues = 64,   ///< Each value of its result is one of the same channel's values.
  kAverages = 128,     ///< Each value of its result is a weighted mean of one channel's values.
  kReadsShown = 256,   ///< In mode auto, a file's colours go through its profile first.
  kHoldsSteps = 512,   ///< Some of its parameters are steps.
  kMakesViews = 1024,  ///< It gives several results, or named ones.
  kOnBatch = 2048,     ///< It works on a whole batch.
  kForTargets = 4096,  ///< It is of use only with masks or boxes.
  kCallsBack = 8192,   ///< It calls the user's code.
  kIsPolicy = 16384,   ///< It chooses among operations on values and on geometry.
};

template <class... Fields>
struct Signature {
  std::string_view name;
  Role role;
  std::string_view summary;
  std::tuple<Fields...> fields;
  unsigned traits = 0;

  constexpr Signature(std::string_view words, Role acts_as, std::string_view does, Fields... list)
      : name(words), role(acts_as), summary(does), fields(list...) {}

  [[nodiscard]] constexpr Signature with(unsigned more_traits) const {
    Signature copy = *this;
    copy.traits |= more_traits;
    return copy;
  }
};

}  // namespace detail
}  // namespace pixlane
