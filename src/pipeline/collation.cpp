#include "pipeline/collation.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/fail.h"
#include "core/once.h"
#include "ops/registry.h"
#include "stages/copy/patches.h"

namespace pixlane::detail {
namespace {

const Outputs& outputs_of(std::span<const Step> steps) {
  const auto* given = find_step<Outputs>(steps);
  return given != nullptr ? *given : made_once([] { return Outputs(); });
}

MutableImageView slot_view(Tensor& tensor, const Shape& slot, int64_t index) {
  MutableImageView view(tensor.storage.data() + index * slot.bytes(), slot);
  view.memory = tensor.storage.view().memory;
  return view;
}

/// So many slots from `first` on, as rows of single values.
MutableImageView slots_view(Tensor& tensor, const Shape& slot, int64_t first, int64_t count) {
  MutableImageView view = slot_view(tensor, slot, first);
  view.shape = {count * slot.height * slot.channels, slot.width, 1, slot.dtype};
  view.strides = Strides::contiguous(view.shape);
  return view;
}

void fill_part(const MutableImageView& slot, const Rect& part, int64_t value, FillValues fill) {
  if (part.height == 0 || part.width == 0) return;
  const MutableImageView view = cut_view(slot, {part});
  const bool has_planes = slot.shape.layout == Layout::kChw;
  for (int c = 0; c < (has_planes ? slot.shape.channels : 1); ++c) {
    MutableImageView values = view;
    values.data = view.at(0, 0, c);
    values.shape = {part.height, part.width * (has_planes ? 1 : slot.shape.channels), 1,
                    slot.shape.dtype};
    values.strides.pixel_bytes = values.strides.channel_bytes = size_of(slot.shape.dtype);
    fill(values, value);
  }
}

}  // namespace

SampleShapes SampleShapes::of(PreparedSample& sample, std::string name) {
  SampleShapes shapes{std::move(name), sample.original_size(), sample.chain().grid(), {}};
  for (const PreparedSample::View& view : sample.views()) {
    shapes.results.push_back(view.result.shape);
  }
  if (shapes.results.empty()) shapes.results.push_back(sample.result().shape);
  shapes.transform = sample.result().transform;
  if (!sample.views().empty()) {
    const std::optional<Chain>& canvas = sample.canvas();
    shapes.canvas_bytes = (canvas ? *canvas : sample.chain()).shape().bytes();
  }
  return shapes;
}

Collation::Collation(std::span<const Step> steps, std::vector<SampleShapes> samples,
                     std::span<const size_t> groups)
    : op_(outputs_of(steps)),
      patches_(find_step<Patches>(steps)),
      has_tiles_(find_step<Tiles>(steps) != nullptr),
      samples_(std::move(samples)) {
  find_slot_shape();
  find_rows(groups);
  check_limit();
}

void Collation::check_alone(std::span<const Step> steps, const SampleShapes& sample) {
  const Collation alone(steps, {sample}, {});
  if (sample.canvas_bytes <= alone.op_.max_bytes) return;
  fail<LimitError>("the tiles' canvas would take {} bytes, which is more than max_bytes, {}",
                   sample.canvas_bytes, alone.op_.max_bytes);
}

int64_t Collation::slots_of(const SampleShapes& sample) const {
  return patches_ != nullptr ? sample.results[0].height : std::ssize(sample.results);
}

void Collation::find_slot_shape() {
  const SampleShapes& first = samples_.front();
  const Shape& model = first.results.front();
  slot_ = model;
  for (const SampleShapes& sample : samples_) {
    for (const Shape& result : sample.results) {
      if (result.channels != model.channels || result.dtype != model.dtype ||
          result.layout != model.layout) {
        fail("{} and {} give different channels or types; start the steps with a Decode",
             first.name, sample.name);
      }
      const bool pads = op_.pad || op_.pad_size || patches_ != nullptr;
      if (!pads && result != model) {
        fail("{} gives {}x{} but {} gives {}x{}; results of several sizes need padding", first.name,
             model.height, model.width, sample.name, result.height, result.width);
      }
      slot_.height = std::max(slot_.height, result.height);
      slot_.width = std::max(slot_.width, result.width);
    }
  }
  if (patches_ != nullptr) slot_.height = 1;
  if (!op_.pad_size) return;
  if (slot_.height > op_.pad_size->height || slot_.width > op_.pad_size->width) {
    fail("the result is {}x{}, which is larger than pad_size, {}x{}", slot_.height, slot_.width,
         op_.pad_size->height, op_.pad_size->width);
  }
  slot_.height = op_.pad_size->height;
  slot_.width = op_.pad_size->width;
}

void Collation::find_rows(std::span<const size_t> groups) {
  const bool has_rows = !op_.concatenate && (has_tiles_ || patches_ != nullptr || !groups.empty());
  std::vector<size_t> sizes(groups.begin(), groups.end());
  if (sizes.empty()) sizes.assign(samples_.size(), 1);
  if (!has_rows) sizes = {samples_.size()};
  std::vector<int64_t> lengths;
  auto sample = samples_.begin();
  for (const size_t size : sizes) {
    int64_t& length = lengths.emplace_back();
    for (size_t i = 0; i < size; ++i) {
      first_slot_.push_back(std::exchange(length, length + slots_of(*sample++)));
    }
  }
  const auto [least, most] = std::ranges::minmax(lengths);
  const int64_t row = op_.pad_patches.value_or(most);
  if (most > row) fail("there are {} patches, which is more than pad_patches, {}", most, row);
  if (least != most && !op_.pad && !op_.pad_patches) {
    fail("the sources give from {} to {} {}; they need padding or concatenating", least, most,
         patches_ != nullptr ? "patches" : "images");
  }
  auto first = first_slot_.begin();
  for (int64_t group = 0; group < std::ssize(sizes); ++group) {
    for (size_t i = 0; i < sizes[group]; ++i) *first++ += group * row;
  }
  first_slot_.push_back(std::ssize(sizes) * row);
  leading_ = has_rows ? std::vector{std::ssize(sizes), row} : std::vector{row};
}

void Collation::check_limit() const {
  const Shape mask = mask_slot();
  const int64_t slot_bytes = std::max({slot_.bytes(), op_.mask.empty() ? 0 : mask.bytes(),
                                       op_.positions.empty() ? 0 : 2 * size_of(DType::kInt64)});
  const double share = static_cast<double>(slot_bytes) * static_cast<double>(first_slot_.back()) /
                       static_cast<double>(samples_.size());
  if (share <= static_cast<double>(op_.max_bytes)) return;
  fail<LimitError>("an output would take {:.0f} bytes{}, which is more than max_bytes, {}", share,
                   samples_.size() > 1 ? " for each source once it is padded" : "", op_.max_bytes);
}

std::vector<int64_t> Collation::slot_axes() const {
  if (patches_ == nullptr) return axes_of(slot_);
  if (patches_->flatten) return {slot_.width * slot_.channels};
  const int64_t side = patches_->size;
  if (slot_.layout == Layout::kChw) return {slot_.channels * patches_->frames, side, side};
  return {patches_->frames * side, side, slot_.channels};
}

Shape Collation::mask_slot() const {
  if (patches_ != nullptr) return {1, 1, 1, DType::kInt32, Layout::kScalar};
  return {slot_.height, slot_.width, 1, DType::kInt64, Layout::kHw};
}

std::vector<int64_t> Collation::positions() const {
  std::vector<int64_t> all(2 * first_slot_.back(), -1);
  const int64_t block = patches_->order == PatchOrder::kBlocks ? patches_->merge : 1;
  for (size_t i = 0; i < samples_.size(); ++i) {
    for (int64_t patch = 0; patch < slots_of(samples_[i]); ++patch) {
      const int64_t at = 2 * (first_slot_[i] + patch);
      std::tie(all[at + 1], all[at]) = place_of_patch(patch, samples_[i].grid.width, block);
    }
  }
  return all;
}

std::vector<std::pair<Tensor, std::vector<int64_t>>> Collation::facts() const {
  using Numbers = std::vector<int64_t>;
  std::vector<std::pair<Tensor, Numbers>> all;
  const auto add = [&](const std::string& name, FunctionRef<Numbers(const SampleShapes&)> of) {
    if (name.empty()) return;
    Numbers values;
    for (const SampleShapes& sample : samples_) {
      std::ranges::copy(of(sample), std::back_inserter(values));
    }
    Numbers shape{std::ssize(samples_)};
    if (values.size() > samples_.size()) shape.push_back(std::ssize(values) / shape[0]);
    all.emplace_back(Tensor{name, DType::kInt64, shape}, std::move(values));
  };
  const int64_t merge = patches_ != nullptr ? patches_->merge : 1;
  add(op_.original_size,
      [](const SampleShapes& s) { return Numbers{s.original.height, s.original.width}; });
  add(op_.size,
      [](const SampleShapes& s) { return Numbers{s.results[0].height, s.results[0].width}; });
  add(op_.grid, [](const SampleShapes& s) { return Numbers{s.grid.height, s.grid.width}; });
  add(op_.frame_grid,
      [](const SampleShapes& s) { return Numbers{1, s.grid.height, s.grid.width}; });
  add(op_.count, [&](const SampleShapes& s) { return Numbers{slots_of(s) / (merge * merge)}; });
  add(op_.crops, [&](const SampleShapes& s) { return Numbers{slots_of(s) / (merge * merge) - 1}; });
  add(op_.merge, [&](const SampleShapes&) { return Numbers{merge}; });
  return all;
}

std::vector<Tensor> Collation::tensors() const {
  std::vector<Tensor> all;
  const auto add = [&](const std::string& name, DType dtype, const std::vector<int64_t>& axes) {
    Tensor& tensor = all.emplace_back(Tensor{name, dtype, leading_});
    std::ranges::copy(axes, std::back_inserter(tensor.shape));
  };
  add(op_.pixels, slot_.dtype, slot_axes());
  if (!op_.mask.empty()) add(op_.mask, mask_slot().dtype, axes_of(mask_slot()));
  for (auto& [tensor, values] : facts()) all.push_back(std::move(tensor));
  if (!op_.positions.empty()) add(op_.positions, DType::kInt64, {2});
  return all;
}

MutableImageView Collation::place(Tensor& pixels, size_t sample, size_t result) const {
  MutableImageView view =
      slot_view(pixels, slot_, first_slot_[sample] + static_cast<int64_t>(result));
  view.shape = samples_[sample].results[result];
  if (patches_ != nullptr) view.strides.row_bytes = slot_.bytes();
  return view;
}

void Collation::pad(Tensor& tensor, const Shape& slot, FillValues fill) const {
  const bool is_mask = tensor.name == op_.mask;
  const auto fill_slots = [&](int64_t first, int64_t end, int64_t value) {
    if (end > first) fill(slots_view(tensor, slot, first, end - first), value);
  };
  fill_slots(0, first_slot_[0], 0);
  for (size_t i = 0; i < samples_.size(); ++i) {
    int64_t index = first_slot_[i];
    const int64_t end = index + slots_of(samples_[i]);
    fill_slots(end, first_slot_[i + 1], 0);
    if (patches_ != nullptr) {
      if (is_mask) fill_slots(index, end, 1);
      continue;
    }
    for (const Shape& own : samples_[i].results) {
      const MutableImageView view = slot_view(tensor, slot, index++);
      if (is_mask) fill_part(view, Rect::of(own), 1, fill);
      fill_part(view, {0, own.width, own.height, slot.width - own.width}, 0, fill);
      fill_part(view, {own.height, 0, slot.height - own.height, slot.width}, 0, fill);
    }
  }
}

void Collation::complete(std::span<Tensor> tensors, FillValues fill) const {
  auto tensor = tensors.begin();
  pad(*tensor++, slot_, fill);
  if (!op_.mask.empty()) pad(*tensor++, mask_slot(), fill);
  for (const auto& [described, values] : facts()) {
    std::memcpy((tensor++)->storage.data(), values.data(), described.bytes());
  }
  if (!op_.positions.empty()) {
    std::memcpy(tensor->storage.data(), positions().data(), tensor->bytes());
  }
}

}  // namespace pixlane::detail
