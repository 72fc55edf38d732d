#include "device/launches.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>
#include <map>
#include <tuple>
#include <unordered_map>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/views.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kAlignment = 16;
/// CUDA's limit, and within what kernels can count.
constexpr int64_t kMostGroups = std::numeric_limits<int32_t>::max();
/// A job has at least this many entries in the tile list on average, so that rounding each job up
/// to whole entries leaves few groups idle.
constexpr int64_t kEntriesPerJob = 32;
/// This keeps the rows of idle groups within an int.
constexpr uint32_t kLargestListLog2 = 10;

void check_groups(int64_t groups) {
  if (groups > kMostGroups) fail<DeviceError>("the batch is too large for one launch");
}

std::array<Address, 3> starts_of(const SampleViews& views) {
  return {address_of(views.in),
          views.scratch.memory != nullptr ? address_of(views.scratch) : Address{},
          address_of(views.out)};
}

int64_t padded_bytes(const auto& values) {
  return round_up(std::ssize(std::as_bytes(std::span(values))), kAlignment);
}

/// Copies `values`, and zeros after them up to the next multiple of 16.
std::byte* write_padded(const auto& values, std::byte* to) {
  std::byte* const end = to + padded_bytes(values);
  std::fill(std::ranges::copy(std::as_bytes(std::span(values)), to).out, end, std::byte{0});
  return end;
}

Work work_on(const ImageView& in, const ImageView& out, int64_t tiles_down, int64_t tiles_across) {
  check_groups(tiles_down * tiles_across);
  Work work{};
  work.in = address_of(in).offset;
  work.out = address_of(out).offset;
  work.in_pitch = in.strides.row_bytes;
  work.out_pitch = out.strides.row_bytes;
  work.height = static_cast<int32_t>(out.shape.height);
  work.width = static_cast<int32_t>(out.shape.width);
  work.tiles = static_cast<uint32_t>(tiles_down * tiles_across);
  work.tiles_across = static_cast<uint32_t>(tiles_across);
  return work;
}

}  // namespace

Work work_in_items(const ImageView& in, const ImageView& out, int64_t items) {
  const auto across = [&](int log2) { return ((items - 1) >> log2) + 1; };
  const auto down = [&](int log2) {
    return ((out.shape.height - 1) >> (kTileItemsLog2 - log2)) + 1;
  };
  // Neighbouring threads should have neighbouring items, so a tile is 32 wide unless the image is
  // narrower, and wider still where that leaves no more threads idle.
  int best = std::min(5, static_cast<int>(std::bit_width(static_cast<uint64_t>(items - 1))));
  for (int log2 = best + 1; log2 <= kTileItemsLog2; ++log2) {
    if (across(log2) * down(log2) <= across(best) * down(best)) best = log2;
  }
  Work work = work_on(in, out, down(best), across(best));
  work.tile_width_log2 = best;
  return work;
}

Work work_in_quads(const ImageView& in, const ImageView& out) {
  return work_in_items(in, out, divide_up<int64_t>(out.shape.width, 4));
}

Work work_in_tiles(const ImageView& in, const ImageView& out, int64_t rows, int64_t columns) {
  return work_on(in, out, divide_up(out.shape.height, rows), divide_up(out.shape.width, columns));
}

void join_rows(ImageView& in, ImageView& out) {
  const auto joins = [](const ImageView& view) {
    return view.strides.row_bytes == view.shape.width * view.strides.pixel_bytes;
  };
  const int64_t pixels = out.shape.height * out.shape.width;
  if (!joins(in) || !joins(out) || pixels > kMaxSide) return;
  for (ImageView* view : {&in, &out}) {
    view->shape.height = 1;
    view->shape.width = pixels;
  }
}

Jobs::Jobs(std::shared_ptr<const Jobs> model, const SampleViews& views)
    : device_(model->device_), model_(std::move(model)), starts_(starts_of(views)) {}

void Jobs::mark_as_made_for(const SampleViews& views) {
  starts_ = starts_of(views);
  for (Entry& entry : entries_) {
    for (auto& [memory, address, view] : entry.operands) {
      // The input may be in the result's block.
      const int64_t into = address.offset - starts_[2].offset;
      const bool is_out = memory == views.out.memory && into >= 0 && into < views.out.shape.bytes();
      view = is_out ? 2 : size_t{memory == views.scratch.memory};
    }
  }
}

void Jobs::add(const Variant& variant, std::span<const std::byte> job, const ImageView& in,
               const ImageView& side, const ImageView& out, std::array<Table, 2> tables) {
  entries_.push_back({variant,
                      &device_->programs().kernel(variant),
                      {Operand(in), Operand(side), Operand(out)},
                      phase_,
                      {job.begin(), job.end()},
                      std::move(tables)});
}

std::pair<Work, Buffers> Jobs::placed(const Entry& entry) const {
  Work work{};
  std::memcpy(&work, entry.job.data(), sizeof(work));
  work.side = entry.operands[1].address.offset;
  const std::array offsets{&work.in, &work.side, &work.out};
  Buffers buffers{};
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Operand& operand = entry.operands[i];
    buffers[i] = model_ ? starts_[operand.view].buffer : operand.address.buffer;
    if (model_) *offsets[i] += starts_[operand.view].offset - model_->starts_[operand.view].offset;
  }
  return {work, buffers};
}

void Jobs::require_exact_floats(std::string_view what) const {
  device_->require_exact_floats(what);
}

void Jobs::require_doubles(std::string_view what) const {
  if (device_->has_doubles()) return;
  fail<UnsuitedSample>("{} has no 64-bit floats, which {} needs; use the CPU for that",
                       device_->info().name, what);
}

Launches::Launches(std::span<const Jobs> samples) {
  // Phases are counted from the last, since samples differ mostly in how they start: a gray or
  // rotated file has a stage more than its neighbours, and shares all their other launches.
  std::map<std::tuple<int, Variant, Buffers>, std::vector<Placed>> by_launch;
  size_t count = 0;
  for (const Jobs& sample : samples) {
    const auto entries = sample.entries();
    count += entries.size();
    for (const Jobs::Entry& entry : entries) {
      const auto [work, buffers] = sample.placed(entry);
      const int order = entry.phase < sample.opening_phases_ ? INT_MIN + entry.phase
                                                             : entry.phase - entries.back().phase;
      by_launch[{order, entry.variant, buffers}].push_back({&entry, work});
    }
  }
  jobs_.reserve(count);
  for (auto& [key, jobs] : by_launch) add_launch(std::get<Buffers>(key), jobs);

  const int64_t list_bytes = padded_bytes(lists_);
  for (uint32_t& job : lists_) job += static_cast<uint32_t>(list_bytes);
  control_bytes_ = list_bytes + job_bytes_;
  std::unordered_map<const void*, int64_t> places;
  for (Placed& job : jobs_) {
    for (size_t i = 0; i < job.entry->tables.size(); ++i) {
      const auto* const table = job.entry->tables[i].get();
      if (table == nullptr) continue;
      const auto [place, is_new] = places.try_emplace(table, control_bytes_);
      job.work.tables[i] = place->second;
      if (!is_new) continue;
      tables_.push_back(table);
      control_bytes_ += padded_bytes(*table);
    }
  }
}

void Launches::add_launch(const Buffers& buffers, std::span<Placed> jobs) {
  const Jobs::Entry& first = *jobs.front().entry;
  Launch launch{first.variant, first.loaded, buffers, std::ssize(jobs)};
  int64_t tiles = 0;
  for (const Placed& job : jobs) tiles += job.work.tiles;
  launch.list = static_cast<uint32_t>(lists_.size());
  while (launch.list_log2 < kLargestListLog2 &&
         tiles >> (launch.list_log2 + 1) >= kEntriesPerJob * launch.jobs) {
    ++launch.list_log2;
  }

  for (Placed& job : jobs) {
    job.work.first_group = static_cast<uint32_t>(launch.groups);
    const int64_t count = divide_up(int64_t{job.work.tiles}, int64_t{1} << launch.list_log2);
    lists_.insert(lists_.end(), count, static_cast<uint32_t>(job_bytes_));
    launch.groups += count << launch.list_log2;
    job_bytes_ += padded_bytes(job.entry->job);
    jobs_.push_back(job);
  }
  check_groups(launch.groups);
  launches_.push_back(launch);
}

void Launches::write_control(std::byte* control) const {
  control = write_padded(lists_, control);
  for (const Placed& job : jobs_) {
    std::byte* const start = std::exchange(control, write_padded(job.entry->job, control));
    std::memcpy(start, &job.work, sizeof(Work));
  }
  for (const auto* table : tables_) control = write_padded(*table, control);
}

void Launches::enqueue(const Launch& launch, const DeviceMemory& control, Driver& driver) {
  const Block& block = control.block();
  // Unlike the images, the control buffer is passed as itself even where there is one address
  // space.
  const std::array<Argument, 6> arguments{block.pointer_to(block.data),
                                          launch.buffers[0],
                                          launch.buffers[1],
                                          launch.buffers[2],
                                          launch.list,
                                          launch.list_log2};
  driver.launch(Stream::kCompute, launch.loaded->kernel, launch.groups, launch.loaded->group_size,
                arguments);
}

}  // namespace pixlane::detail
