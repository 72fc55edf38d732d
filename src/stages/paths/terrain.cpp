#include "stages/paths/terrain.h"

#include <algorithm>

#include "core/fail.h"
#include "core/views.h"

namespace pixlane {
namespace detail {
namespace {

constexpr int64_t kMostCells = int64_t{1} << 30;

int64_t cells_for(const Shape& shape) {
  const int64_t cells = (shape.height + 2) * (shape.width + 2) + 1;
  if (cells > kMostCells) {
    fail<LimitError>("the image is {}; the limit is 2^30 pixels", axes_tuple(shape));
  }
  return cells;
}

}  // namespace

Grid::Grid(const ImageView& costs)
    : pitch_(static_cast<int32_t>(costs.shape.width + 2)),
      cells_(cells_for(costs.shape)),
      halves_(cells_ * int64_t{sizeof(float)}) {
  auto* const all = reinterpret_cast<float*>(halves_.data());
  std::fill_n(all, cell_of(0, 0), kUnreached);
  std::fill(all + cell_of(costs.shape.height, 0), all + cells_, kUnreached);
  with_type(costs.shape.dtype, [&]<class T>(T) {
    for (int64_t y = 0; y < costs.shape.height; ++y) {
      const std::span row(reinterpret_cast<const T*>(costs.at(y)), costs.shape.width);
      const auto bad = std::ranges::find_if_not(row, [](float cost) { return cost >= 0; });
      if (bad != row.end()) {
        fail("the cost at ({}, {}) is {}; it must be 0 or more, and is infinite for a wall", y,
             bad - row.begin(), *bad);
      }
      const auto half = [](float cost) { return 0.5F * cost; };
      std::fill_n(std::ranges::transform(row, all + cell_of(y, 0), half).out, 2, kUnreached);
    }
  });
}

float typical_weight(std::span<const float> weights) {
  constexpr size_t kSamples = 255;
  std::vector<float> some;
  for (size_t i = 0; i < std::min(kSamples, weights.size()); ++i) {
    const float weight = weights[i * 2654435761U % weights.size()];
    if (weight > 0 && weight < kUnreached) some.push_back(weight);
  }
  if (some.empty()) return 1;
  std::ranges::nth_element(some, some.begin() + std::ssize(some) / 2);
  return std::clamp(some[some.size() / 2], 1e-30F, 1e30F);
}

}  // namespace detail

Graph::Graph(std::vector<float> data, std::vector<int32_t> indices, std::vector<int64_t> indptr)
    : data_(std::move(data)), indices_(std::move(indices)), indptr_(std::move(indptr)) {
  using detail::fail;
  const int64_t count = vertex_count();
  if (count < 1) fail("the graph has no vertices");
  if (count > INT32_MAX) {
    fail<LimitError>("the graph has {} vertices; the limit is 2^31 - 1", count);
  }
  if (data_.size() != indices_.size()) {
    fail("data has {} values but indices has {}", data_.size(), indices_.size());
  }
  if (indptr_.front() != 0) fail("indptr[0] is {}; it must be 0", indptr_.front());
  if (const auto fall = std::ranges::is_sorted_until(indptr_); fall != indptr_.end()) {
    fail("indptr[{}] is {}, which is less than the {} before it", fall - indptr_.begin(), *fall,
         fall[-1]);
  }
  if (indptr_.back() != std::ssize(indices_)) {
    fail("indptr[{}] is {}, but there are {} edges", count, indptr_.back(), indices_.size());
  }
  for (int64_t edge = 0; edge < std::ssize(indices_); ++edge) {
    const bool leads_in = indices_[edge] >= 0 && indices_[edge] < count;
    if (leads_in && data_[edge] >= 0) continue;
    const int64_t from = std::ranges::upper_bound(indptr_, edge) - indptr_.begin() - 1;
    if (!leads_in) {
      fail("indices[{}], of an edge from vertex {}, is {}; it must be from 0 to {}", edge, from,
           indices_[edge], count - 1);
    }
    fail("data[{}], the weight from vertex {} to {}, is {}; it must be 0 or more", edge, from,
         indices_[edge], data_[edge]);
  }
}

}  // namespace pixlane
