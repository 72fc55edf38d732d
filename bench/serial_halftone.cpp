// Structure-aware halftoning in its serial form, as a baseline: each trial works out SSIM again in
// the windows that it touches. The tone error is updated as Pixlane's is, and the compiler makes
// vectors of the inner loops.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace {

constexpr int64_t kReach = 5;
constexpr int64_t kMargin = 24;
/// A swap's windows are a square of 12, and a row of them is taken as whole vectors.
constexpr int64_t kRows = 12;
constexpr int64_t kColumns = 16;

float gaussian(int64_t d, float sigma) {
  const auto curve = [&](int64_t at) {
    return std::exp(static_cast<float>(-at * at) / (2 * sigma * sigma));
  };
  float sum = 0;
  for (int64_t i = -kReach; i <= kReach; ++i) sum += curve(i);
  return std::abs(d) <= kReach ? curve(d) / sum : 0;
}

float window(int64_t d) { return gaussian(d, 1.5F); }

float eye_twice(int64_t d) {
  float sum = 0;
  for (int64_t i = -kReach; i <= kReach; ++i) sum += gaussian(i, 2) * gaussian(i - d, 2);
  return sum;
}

/// A separable kernel as a square, with zeros around it.
class Kernel {
 public:
  explicit Kernel(float (*along)(int64_t)) {
    for (int64_t i = 0; i < kSide; ++i) line_[i] = along(i - kMargin);
    for (int64_t i = 0; i < kSide * kSide; ++i) square_[i] = line_[i / kSide] * line_[i % kSide];
  }
  [[nodiscard]] float line(int64_t d) const { return line_[d + kMargin]; }
  [[nodiscard]] const float* at(int64_t dy, int64_t dx) const {
    return &square_[(dy + kMargin) * kSide + dx + kMargin];
  }

 private:
  static constexpr int64_t kSide = 2 * kMargin + 1;
  std::array<float, kSide> line_{};
  std::array<float, kSide * kSide> square_{};
};

class Search {
 public:
  using Plane = std::vector<float>;

  Search(const uint8_t* image, uint8_t* dots, int64_t height, int64_t width, float weight)
      : dots_(dots), height_(height), width_(width), pitch_(width + 2 * kMargin), weight_(weight) {
    x_ = plane([&](int64_t i) { return static_cast<float>(image[i]) / 255; });
    const auto x = [&](int64_t i) { return static_cast<float>(image[i]) / 255; };
    const auto b = [&](int64_t i) { return dots[i] != 0 ? 1.0F : 0.0F; };
    mx_ = blur(x_, window_, kReach);
    vx_ = blur(plane([&](int64_t i) { return x(i) * x(i); }), window_, kReach);
    mb_ = blur(plane(b), window_, kReach);
    xb_ = blur(plane([&](int64_t i) { return x(i) * b(i); }), window_, kReach);
    tone_ = blur(plane([&](int64_t i) { return b(i) - x(i); }), effect_, 2 * kReach);
    valid_ = plane([&](int64_t i) {
      const int64_t edge =
          std::min({i / width, i % width, height - 1 - i / width, width - 1 - i % width});
      return edge >= kReach ? 1.0F : 0.0F;
    });
    ssim_.resize(x_.size());
    for (size_t i = 0; i < x_.size(); ++i) {
      vx_[i] -= mx_[i] * mx_[i];
      ssim_[i] = ssim(static_cast<int64_t>(i), mb_[i], xb_[i]);
    }
  }

  void sweep() {
    for (int64_t i = 0; i < height_ * width_; ++i) {
      Swap best{};
      float least = 0;
      for (int64_t n = 0; n < 9; ++n) {
        const Swap swap{i / width_, i % width_, n / 3 - 1, n % 3 - 1, dots_[i] != 0 ? -1.0F : 1.0F};
        const int64_t y = swap.y + swap.dy;
        const int64_t x = swap.x + swap.dx;
        if (y < 0 || y >= height_ || x < 0 || x >= width_) continue;
        if (dots_[y * width_ + x] == dots_[i]) continue;
        if (const float loss = loss_of(swap); loss < least) {
          least = loss;
          best = swap;
        }
      }
      if (least < 0) make(best);
    }
  }

 private:
  struct Swap {
    int64_t y;
    int64_t x;
    int64_t dy;
    int64_t dx;
    float sign;
  };

  [[nodiscard]] int64_t cell(int64_t y, int64_t x) const {
    return (y + kMargin) * pitch_ + x + kMargin;
  }

  template <class Value>
  [[nodiscard]] Plane plane(const Value& value) const {
    Plane all((height_ + 2 * kMargin) * pitch_);
    for (int64_t y = 0; y < height_; ++y) {
      for (int64_t x = 0; x < width_; ++x) all[cell(y, x)] = value(y * width_ + x);
    }
    return all;
  }

  [[nodiscard]] Plane blur(Plane in, const Kernel& kernel, int64_t reach) const {
    for (const int64_t step : {int64_t{1}, pitch_}) {
      Plane out(in.size());
      for (int64_t y = 0; y < height_; ++y) {
        for (int64_t d = -reach; d <= reach; ++d) {
          const float weight = kernel.line(d);
          for (int64_t i = cell(y, 0); i < cell(y, width_); ++i) {
            out[i] += weight * in[i + d * step];
          }
        }
      }
      in = std::move(out);
    }
    return in;
  }

  [[nodiscard]] float ssim(int64_t i, float mb, float xb) const {
    const float mx = mx_[i];
    return valid_[i] * (2 * mx * mb + 1e-4F) * (2 * (xb - mx * mb) + 9e-4F) /
           ((mx * mx + mb * mb + 1e-4F) * (vx_[i] + mb * (1 - mb) + 9e-4F));
  }

  /// Calls `visit(cell, column, mb, xb)` with what the swap would leave in each of its windows.
  template <class Visit>
  void for_each_window(const Swap& swap, const Visit& visit) const {
    const int64_t top = std::min<int64_t>(swap.dy, 0) - kReach;
    const int64_t left = std::min<int64_t>(swap.dx, 0) - kReach;
    const float sign = swap.sign;
    const float own = sign * x_[cell(swap.y, swap.x)];
    const float other = sign * x_[cell(swap.y + swap.dy, swap.x + swap.dx)];
    for (int64_t y = top; y < top + kRows - (swap.dy == 0 ? 1 : 0); ++y) {
      const float* const p = window_.at(y, left);
      const float* const q = window_.at(y - swap.dy, left - swap.dx);
      const int64_t first = cell(swap.y + y, swap.x + left);
#pragma omp simd
      for (int64_t x = 0; x < kColumns; ++x) {
        visit(first + x, x, mb_[first + x] + sign * (p[x] - q[x]),
              xb_[first + x] + own * p[x] - other * q[x]);
      }
    }
  }

  [[nodiscard]] float loss_of(const Swap& swap) const {
    std::array<float, kColumns> gained{};
    for_each_window(swap, [&](int64_t i, int64_t column, float mb, float xb) {
      gained[column] += ssim(i, mb, xb) - ssim_[i];
    });
    float loss =
        2 * swap.sign *
            (tone_[cell(swap.y, swap.x)] - tone_[cell(swap.y + swap.dy, swap.x + swap.dx)]) +
        2 * (*effect_.at(0, 0) - *effect_.at(swap.dy, swap.dx));
    for (const float each : gained) loss -= weight_ * each;
    return loss;
  }

  void make(const Swap& swap) {
    std::swap(dots_[swap.y * width_ + swap.x],
              dots_[(swap.y + swap.dy) * width_ + swap.x + swap.dx]);
    for_each_window(swap, [&](int64_t i, int64_t /*column*/, float mb, float xb) {
      mb_[i] = mb;
      xb_[i] = xb;
      ssim_[i] = ssim(i, mb, xb);
    });
    for (int64_t y = 1 - kRows; y < kRows; ++y) {
      for (int64_t x = 1 - kRows; x <= kRows; ++x) {
        tone_[cell(swap.y + y, swap.x + x)] +=
            swap.sign * (*effect_.at(y, x) - *effect_.at(y - swap.dy, x - swap.dx));
      }
    }
  }

  uint8_t* dots_;
  int64_t height_;
  int64_t width_;
  int64_t pitch_;
  float weight_;
  Kernel window_{window};
  Kernel effect_{eye_twice};
  Plane x_, mx_, vx_, mb_, xb_, tone_, valid_, ssim_;
};

}  // namespace

/// Improves `dots`, which are 0 and 255.
extern "C" [[gnu::visibility("default")]] void serial_halftone(const uint8_t* image, uint8_t* dots,
                                                               int height, int width, float weight,
                                                               int sweeps) {
  Search search(image, dots, height, width, weight);
  for (int i = 0; i < sweeps; ++i) search.sweep();
}
