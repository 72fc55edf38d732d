#include "targets.h"

#include "core/fail.h"

namespace pixlane::python {
namespace {

template <int kColumns>
using Rows = nb::ndarray<const float, nb::shape<-1, kColumns>, nb::device::cpu>;

}  // namespace

BorrowedTargets::BorrowedTargets(const nb::list& samples) {
  masks_.reserve(samples.size());
  for (const nb::handle sample : samples) {
    Targets& targets = targets_.emplace_back();
    try {
      if (!sample[1].is_none()) {
        targets.masks = masks_.emplace_back(Borrowed::masks(sample[1])).get();
      }
    } catch (const Error&) {
      detail::rethrow_from(nb::borrow<nb::bytes>(sample[0]).c_str());
    }
    if (!sample[2].is_none()) {
      const auto rows = nb::cast<Rows<4>>(sample[2]);
      std::vector<Box>& boxes = targets.boxes.emplace();
      for (size_t i = 0; i < rows.shape(0); ++i) {
        boxes.push_back({rows(i, 0), rows(i, 1), rows(i, 2), rows(i, 3)});
      }
    }
    if (!sample[3].is_none()) targets.labels.emplace(nb::cast<size_t>(sample[3]));
    if (!sample[4].is_none()) {
      const auto rows = nb::cast<Rows<3>>(sample[4]);
      for (size_t i = 0; i < rows.shape(0); ++i) {
        targets.keypoints.push_back({rows(i, 0), rows(i, 1), rows(i, 2) > 0});
      }
    }
    targets.keypoints_per_box = nb::cast<int64_t>(sample[5]);
    targets.drops_lost_boxes = nb::cast<bool>(sample[6]);
    if (!sample[7].is_none()) {
      targets.size.emplace(nb::cast<int64_t>(sample[7][0]), nb::cast<int64_t>(sample[7][1]));
    }
  }
}

nb::tuple to_tuple(const MovedTargets& moved) {
  std::vector<std::array<float, 3>> points;
  points.reserve(moved.keypoints.size());
  for (const auto& [x, y, visible] : moved.keypoints) points.push_back({x, y, visible ? 1.0F : 0});
  return nb::make_tuple(to_bytearray(moved.boxes), to_bytearray(points), to_bytearray(moved.kept));
}

}  // namespace pixlane::python
