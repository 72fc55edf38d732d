// How an image's channels are divided into groups that kernels can take.
#pragma once

#include <vector>

#include "core/numbers.h"
#include "core/views.h"

namespace pixlane::detail {

/// The channels from `begin` to `end` are worked on in groups of `size`, and the others are kept.
/// All groups are equally large, so the last may repeat channels of the one before: 13 channels in
/// fours start at 0, 4, 8 and 9.
///
/// The *spread* image has every group's channels in turn, and then the kept ones. In each of its
/// rows, kernels find all the pixels of the first group, then all those of the second, and so on.
/// So each group is a packed image with long rows. Only the references see it as plain pixels.
struct Grouping {
  int begin;
  int end;
  int size;
  /// Every group also has channel `end`, which is alpha and the image's last. `begin` is then 0.
  bool shares_alpha = false;

  /// Some neighbouring channels of the spread image: a group, or a run of kept channels.
  struct Part {
    int first;
    int channels;
  };
  /// Some neighbouring channels of the image, and where they are in a part.
  struct Move {
    int channel;
    int count;
    Part part;
    int within;
  };

  /// The fewest groups that kernels take, and the smallest of that many.
  static Grouping of_all(int channels) {
    return {0, channels, divide_up(channels, divide_up(channels, kKernelChannels))};
  }

  [[nodiscard]] int groups() const { return divide_up(end - begin, size); }
  [[nodiscard]] int group_channels() const { return size + (shares_alpha ? 1 : 0); }
  [[nodiscard]] int first_of(int group) const { return std::min(begin + group * size, end - size); }
  [[nodiscard]] Part part_of(int group) const {
    return {group * group_channels(), group_channels()};
  }
  /// How many of an image's channels are in no group.
  [[nodiscard]] int kept(int channels) const { return shares_alpha ? 0 : channels - (end - begin); }
  [[nodiscard]] Shape spread_shape(Shape image) const {
    image.channels = groups() * group_channels() + kept(image.channels);
    return image;
  }

  /// What fills the groups from the image.
  [[nodiscard]] std::vector<Move> moves_in() const;
  /// What fills the image from the groups. No channel is filled twice.
  [[nodiscard]] std::vector<Move> moves_out() const;
  /// Where the kept channels are.
  [[nodiscard]] std::vector<Move> moves_of_kept(int channels) const;
};

/// One part of the rows of a spread image, as kernels have them.
template <class Byte>
BasicImageView<Byte> part_in(BasicImageView<Byte> spread, const Grouping::Part& part) {
  const int64_t size = size_of(spread.shape.dtype);
  spread.data += part.first * spread.shape.width * size;
  spread.shape.channels = part.channels;
  spread.strides.pixel_bytes = part.channels * size;
  return spread;
}

/// The channels that `move` has there.
template <class Byte>
BasicImageView<Byte> moved_in(const BasicImageView<Byte>& spread, const Grouping::Move& move) {
  return channels_in(part_in(spread, move.part), move.within, move.count);
}

}  // namespace pixlane::detail
