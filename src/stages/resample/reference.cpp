// The scalar reference of the resample stage.
#include <vector>

#include "core/numbers.h"
#include "stages/resample/plan.h"

namespace pixlane::detail {
namespace {

/// Runs `across(sample, column)` for each value of each row, then `down(sample, row)` for each
/// output value. `sample(j)` is the value at position j along that direction.
template <class T, class Between, class Across, class Down>
void two_passes(const ResamplePlan& plan, const ImageView& in, const MutableImageView& out,
                const Across& across, const Down& down) {
  const int64_t width = out.shape.width;
  const int channels = out.shape.channels;
  std::vector<Between> between(static_cast<size_t>(in.shape.height * width * channels));
  const auto at = [&](int64_t y, int64_t x, int c) -> Between& {
    return between[(y * width + x) * channels + c];
  };
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      for (int c = 0; c < channels; ++c) {
        at(y, x, c) =
            across([&](int64_t j) { return value_at<T>(in, y, j, c); }, plan.column_for(x));
      }
    }
  }
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      for (int c = 0; c < channels; ++c) {
        set_value<T>(out, y, x, c, down([&](int64_t j) { return at(j, x, c); }, y));
      }
    }
  }
}

template <class Sample>
int64_t fixed_sum(const Taps& taps, int64_t i, const Sample& sample) {
  int64_t sum = 0;
  for (int k = 0; k < taps.count[i]; ++k) {
    sum += int64_t{taps.fixed_of(i)[k]} * sample(taps.first[i] + k);
  }
  return sum;
}

template <class Sample>
float real_sum(const Taps& taps, int64_t i, const Sample& sample) {
  float sum = 0;
  for (int k = 0; k < taps.count[i]; ++k) {
    sum += taps.real_of(i)[k] * static_cast<float>(sample(taps.first[i] + k));
  }
  return sum;
}

uint8_t round_to_byte(int64_t sum, int bits) {
  return saturate<uint8_t>((sum + (int64_t{1} << (bits - 1))) >> bits);
}

template <class T>
void in_floats(const ResamplePlan& plan, const ImageView& in, const MutableImageView& out) {
  two_passes<T, float>(
      plan, in, out,
      [&](const auto& sample, int64_t x) {
        const float sum = real_sum(plan.columns, x, sample);
        return plan.rounds_between ? static_cast<float>(round_as<T>(sum)) : sum;
      },
      [&](const auto& sample, int64_t y) { return round_as<T>(real_sum(plan.rows, y, sample)); });
}

void in_integers(const ResamplePlan& plan, const ImageView& in, const MutableImageView& out) {
  const Taps& rows = plan.rows;
  const auto across = [&](const auto& sample, int64_t x) {
    const auto sum = static_cast<int32_t>(fixed_sum(plan.columns, x, sample));
    switch (plan.arithmetic) {
      case Arithmetic::kPillow:
      case Arithmetic::kTorchvision: return int32_t{round_to_byte(sum, plan.columns.shift)};
      case Arithmetic::kOpencvLinear: return sum >> 4;
      default: return sum;
    }
  };
  const auto down = [&](const auto& sample, int64_t y) {
    switch (plan.arithmetic) {
      case Arithmetic::kOpencvLinear: {
        const int32_t upper = (rows.fixed_of(y)[0] * sample(rows.first[y])) >> 16;
        const int32_t lower =
            (rows.fixed_of(y)[1] * sample(rows.first[y] + rows.count[y] - 1)) >> 16;
        return round_to_byte(upper + lower, 2);
      }
      case Arithmetic::kOpencvInteger:
        return round_to_byte(fixed_sum(rows, y, sample), 2 * rows.shift);
      case Arithmetic::kOpencvBox:
        return round_as<uint8_t>(static_cast<float>(fixed_sum(rows, y, sample)) * plan.box_scale);
      default: return round_to_byte(fixed_sum(rows, y, sample), rows.shift);
    }
  };
  two_passes<uint8_t, int32_t>(plan, in, out, across, down);
}

}  // namespace

void resample_reference(const ResamplePlan& plan, const ImageView& in,
                        const MutableImageView& out) {
  if (plan.arithmetic == Arithmetic::kFloat) {
    with_type(in.shape.dtype, [&]<class T>(T) { in_floats<T>(plan, in, out); });
  } else {
    in_integers(plan, in, out);
  }
}

}  // namespace pixlane::detail
