// The order of every floating-point operation here is that of the model's own processor, because it
// decides sizes at ties.
#include "ops/size_rules.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// Sides as doubles, which hold every length and area exactly.
struct Sides {
  double height;
  double width;

  Sides(double rows, double columns) : height(rows), width(columns) {}
  explicit Sides(const Size& size)
      : Sides(static_cast<double>(size.height), static_cast<double>(size.width)) {}

  [[nodiscard]] double shorter() const { return std::min(height, width); }
  [[nodiscard]] double longer() const { return std::max(height, width); }
  [[nodiscard]] double area() const { return height * width; }
  template <class Map>
  [[nodiscard]] Sides map(const Map& each) const {
    return {each(height), each(width)};
  }
  [[nodiscard]] Sides up_to(const Sides& step) const {
    return {std::ceil(height / step.height) * step.height,
            std::ceil(width / step.width) * step.width};
  }
  [[nodiscard]] Sides down_to(const Sides& step) const {
    return {std::floor(height / step.height) * step.height,
            std::floor(width / step.width) * step.width};
  }
  [[nodiscard]] Sides nearest_to(const Sides& step) const {
    return {std::nearbyint(height / step.height) * step.height,
            std::nearbyint(width / step.width) * step.width};
  }
  [[nodiscard]] Sides at_least(double least) const {
    return {std::max(height, least), std::max(width, least)};
  }
  [[nodiscard]] Sides times(double scale) const { return {height * scale, width * scale}; }
  [[nodiscard]] Sides over(double scale) const { return {height / scale, width / scale}; }
  [[nodiscard]] Sides truncated() const { return down_to({1, 1}); }
  [[nodiscard]] Sides rounded_even() const { return nearest_to({1, 1}); }
  [[nodiscard]] Sides rounded_half_up() const {
    return Sides(height + 0.5, width + 0.5).truncated();
  }
  /// The cap keeps the conversion defined. A resize refuses far less.
  [[nodiscard]] Size size() const {
    return {static_cast<int64_t>(std::min(height, 0x1p60)),
            static_cast<int64_t>(std::min(width, 0x1p60))};
  }
};

double number_or(const std::optional<int64_t>& given, double otherwise) {
  return given ? static_cast<double>(*given) : otherwise;
}

/// An image whose short side is right already is kept. YOLOS does that only if it is not upright.
Sides by_short_side(const Sides& image, double side, double longest, bool keeps_upright) {
  double exact = side;
  if (image.longer() / image.shorter() * side > longest) {
    exact = longest * image.shorter() / image.longer();
  }
  const double shorter = std::nearbyint(exact);
  const bool is_upright = image.width < image.height;
  if (image.shorter() == shorter && (keeps_upright || !is_upright)) return image;
  const double longer = std::floor(exact * image.longer() / image.shorter());
  return is_upright ? Sides(longer, shorter) : Sides(shorter, longer);
}

Sides as_vilt(const Sides& image, double side, double longest) {
  Sides scaled = image.times(side / image.shorter());
  (image.height < image.width ? scaled.height : scaled.width) = side;
  if (scaled.longer() > longest) scaled = scaled.times(longest / scaled.longer());
  return scaled.rounded_half_up();
}

/// The long side becomes `side`, and the other is rounded down.
Sides with_long_side(const Sides& image, double side) {
  const double ratio = image.width / image.height;
  return image.width >= image.height ? Sides(std::floor(side / ratio), side)
                                     : Sides(side, std::floor(side * ratio));
}

Sides as_idefics3(const Sides& image, double side) {
  constexpr double kLongest = 4096;
  Sides scaled = with_long_side(image, side);
  double& other = image.width >= image.height ? scaled.height : scaled.width;
  other = std::max(other + std::fmod(other, 2), 1.0);
  return scaled.longer() > kLongest ? with_long_side(scaled, kLongest).at_least(1) : scaled;
}

/// The long side is shortened, a tile at a time, until the tiles fit the area.
Sides as_idefics3_within(const Sides& image, double side, double tile, double most) {
  const auto area_of = [&](const Sides& scaled) {
    return Sides(idefics3_grid(scaled.size(), static_cast<int64_t>(tile))).times(tile).area();
  };
  while (side > tile && area_of(as_idefics3(image, side)) > most) side -= tile;
  return as_idefics3(image, side);
}

Sides as_donut(const Sides& image, const Sides& box) {
  Sides fitted(std::min(image.height, box.height), std::min(image.width, box.width));
  if (fitted.area() == image.area()) return image;
  if (image.height > image.width) fitted.width = image.width * fitted.height / image.height;
  if (image.width > image.height) fitted.height = image.height * fitted.width / image.width;
  return fitted.truncated();
}

Sides as_dpt(const Sides& image, const Sides& box, bool keeps_ratio) {
  const double down = box.height / image.height;
  const double across = box.width / image.width;
  if (!keeps_ratio) return {down * image.height, across * image.width};
  return image.times(std::abs(1 - across) < std::abs(1 - down) ? across : down);
}

constexpr double kLongestRatio = 200;

/// What the descendants of Qwen2-VL do to an image that is too narrow, before the area is counted.
Sides widened(SizeRule rule, Sides image, double step) {
  const bool is_narrow = image.shorter() < step;
  if (rule == SizeRule::kGlm4v && is_narrow) {
    image = image.times(step / image.shorter()).truncated();
  }
  if (rule == SizeRule::kPaddleOcr) {
    if (image.height < step) image = {step, std::nearbyint(image.width * step / image.height)};
    if (image.width < step) image = {std::nearbyint(image.height * step / image.width), step};
  }
  if (rule == SizeRule::kOvis) {
    if (is_narrow) return image.times(step / image.shorter()).rounded_even().at_least(step);
    return image.map([&](double side) { return std::min(side, kLongestRatio * image.shorter()); });
  }
  if (image.longer() / image.shorter() > kLongestRatio) {
    fail("the image's long side is more than {} times its short side", kLongestRatio);
  }
  return image;
}

Sides as_qwen2_vl(const ResizeByRule& op, const Sides& given, const Sides& step) {
  const Sides image = widened(op.rule, given, step.height);
  const auto frames = static_cast<double>(op.frames);
  const double least = number_or(op.min_pixels, 0);
  const double most = number_or(op.max_pixels, INFINITY);
  const Sides nearest = image.nearest_to(step);
  if (frames * nearest.area() > most) {
    const Sides smaller = image.over(std::sqrt(frames * image.area() / most)).down_to(step);
    return op.rule == SizeRule::kOvis ? smaller : smaller.at_least(step.height);
  }
  if (frames * nearest.area() >= least) return nearest;
  return image.times(std::sqrt(least / (frames * image.area()))).up_to(step);
}

/// The scale is found by bisection, whose bounds and tolerance show in the result.
Sides as_siglip2(const Sides& image, const Sides& patch, double most) {
  constexpr double kTolerance = 1e-5;
  double low = kTolerance / 10;
  for (double high = 100; high - low >= kTolerance;) {
    const double middle = (low + high) / 2;
    (image.times(middle).up_to(patch).area() <= most ? low : high) = middle;
  }
  return image.times(low).up_to(patch);
}

Sides as_gemma4(const Sides& image, const Sides& block, double most) {
  const Sides fitted = image.times(std::sqrt(most / image.area())).down_to(block);
  if (fitted.shorter() > 0 || fitted.longer() == 0) return fitted;
  const double blocks = std::min(image.longer() / image.shorter(), most / block.area());
  const double longer = std::floor(blocks) * block.height;
  return fitted.height == 0 ? Sides(block.height, longer) : Sides(longer, block.width);
}

Sides by_rule(const ResizeByRule& op, const Sides& image) {
  const Sides box(op.size.value_or(Size(1)));
  const Sides step(op.multiple);
  const double side = box.height;
  const double longest = number_or(op.max_size, INFINITY);
  const double most = number_or(op.max_pixels, INFINITY);
  switch (op.rule) {
    case SizeRule::kWithin: {
      const double scale = std::min(box.height / image.height, box.width / image.width);
      return image.times(scale).truncated().up_to(step);
    }
    case SizeRule::kDetr: return by_short_side(image, side, longest, true).up_to(step);
    case SizeRule::kYolos: return by_short_side(image, side, longest, false).down_to(step);
    case SizeRule::kVilt: return as_vilt(image, side, longest).down_to(step);
    case SizeRule::kPaddle: return image.times(side / image.shorter()).rounded_even().up_to(step);
    case SizeRule::kSam: return image.times(side / image.longer()).rounded_half_up();
    case SizeRule::kJanus:
      return image.times(side / image.longer()).rounded_even().at_least(number_or(op.min_size, 0));
    case SizeRule::kTvp: return image.over(image.longer()).times(side).truncated();
    case SizeRule::kIdefics2:
      return (image.longer() > side ? with_long_side(image, side) : image)
          .at_least(number_or(op.min_size, 0));
    case SizeRule::kIdefics3: return as_idefics3_within(image, side, step.height, most);
    case SizeRule::kDonut: return as_donut(image, box);
    case SizeRule::kPixtral: {
      const double excess = std::max({image.height / box.height, image.width / box.width, 1.0});
      return image.over(excess).truncated().up_to(step);
    }
    case SizeRule::kDpt: return as_dpt(image, box, true).nearest_to(step);
    case SizeRule::kDptStretch: return as_dpt(image, box, false).nearest_to(step);
    case SizeRule::kGlpn: return image.down_to(step);
    case SizeRule::kSiglip2: return as_siglip2(image, step, most);
    case SizeRule::kGemma4: return as_gemma4(image, step, most);
    case SizeRule::kQwen2Vl:
    case SizeRule::kGlm4v:
    case SizeRule::kPaddleOcr:
    case SizeRule::kOvis: break;
  }
  return as_qwen2_vl(op, image, step);
}

}  // namespace

Size size_by_rule(const ResizeByRule& op, const Size& image) {
  return by_rule(op, Sides(image)).size();
}

Size idefics3_grid(const Size& image, int64_t tile) {
  const Sides step{Size(tile)};
  const Sides sides(image);
  return with_long_side(sides, sides.up_to(step).longer()).up_to(step).over(step.height).size();
}

}  // namespace pixlane::detail
