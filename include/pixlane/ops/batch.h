// Steps on a whole batch. They come last, and their draws depend on the batch's samples.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

struct MixUp {
  double alpha = 1;
  int64_t num_classes = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "mix_up", Role::kRandom,
        "Blend each image and its label with the one before it in the batch.",
        Field{"alpha", &MixUp::alpha, Use::kRequired,
              "Both parameters of the beta distribution from which the share is drawn."},
        Field{"num_classes", &MixUp::num_classes, Use::kRequired,
              "How many classes the labels count in."}}
        .with(kOnBatch | kTakesTensors);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const MixUp&) const = default;
};

struct CutMix {
  double alpha = 1;
  int64_t num_classes = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "cut_mix", Role::kRandom,
        "Paste a rectangle into each image from the one before it, and blend their labels.",
        Field{"alpha", &CutMix::alpha, Use::kRequired,
              "Both parameters of the beta distribution from which the share is drawn."},
        Field{"num_classes", &CutMix::num_classes, Use::kRequired,
              "How many classes the labels count in."}}
        .with(kOnBatch | kTakesTensors);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const CutMix&) const = default;
};

struct PadBatch {
  int64_t multiple = 1;
  PerChannel fill = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "pad_batch", Role::kStep,
        "Pad a batch's images and masks below and on the right, so that they are one array.",
        Field{"multiple", &PadBatch::multiple, Use::kOptional,
              "The height and width are rounded up to a multiple of this."},
        Field{"fill", &PadBatch::fill, Use::kOptional,
              "The padding's value, in the results' own range."}}
        .with(kOnBatch | kTakesTensors);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const PadBatch&) const = default;
};

}  // namespace pixlane
