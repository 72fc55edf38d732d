#include "stages/groups/groups.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <span>

#include "core/interrupt.h"
#include "stages/copy/copy.h"
#include "stages/copy/copy_device.h"
#include "stages/scratch.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

using Move = Grouping::Move;

/// Each group reads a little of every pixel, so pixels are taken in runs that stay in the first
/// cache.
constexpr int64_t kRunBytes = int64_t{16} << 10;
/// For wide pixels, so that starting a move costs little beside it.
constexpr int64_t kFewestRunPixels = 128;
/// A survey may clear and add up a table of every level each time that it is given rows.
constexpr int64_t kSurveyBytes = int64_t{4} << 20;

/// Copies one row, of a few of the channels of wider pixels.
void move_run(const ImageView& in, const MutableImageView& out) {
  const auto move_whole = [from = in.data, to = out.data, width = out.shape.width,
                           in_step = in.strides.pixel_bytes,
                           out_step = out.strides.pixel_bytes](auto size) {
#pragma GCC unroll 4
    for (int64_t x = 0; x < width; ++x) std::memcpy(to + x * out_step, from + x * in_step, size);
  };
  if (!has_adjacent_channels(in) || !has_adjacent_channels(out) ||
      in.byte_swapped != out.byte_swapped ||
      !with_pixel_bytes(out.shape.pixel_bytes(), move_whole)) {
    copy_pixels(in, out);
  }
}

/// Whether the moves give each of a few channels a plane of its own, in order.
bool are_planes(std::span<const Move> moves) {
  int next = 0;
  return std::ssize(moves) <= kKernelChannels && std::ranges::all_of(moves, [&](const Move& move) {
           return move.part.channels == 1 && move.part.first == move.channel &&
                  move.channel == next++;
         });
}

MutableImageView as_planes(MutableImageView spread) {
  spread.strides.pixel_bytes = size_of(spread.shape.dtype);
  spread.strides.channel_bytes = spread.shape.width * spread.strides.pixel_bytes;
  return spread;
}

/// Calls `body(cut)` for each run of pixels of an image of this shape.
template <class Body>
void for_each_run(const Shape& shape, const Body& body) {
  const int64_t columns = std::max(kRunBytes / shape.pixel_bytes(), kFewestRunPixels);
  for (int64_t y = 0; y < shape.height; ++y) {
    for (int64_t x = 0; x < shape.width; x += columns) {
      body(Cut{{y, x, 1, std::min(columns, shape.width - x)}});
    }
  }
}

/// Gives each group in turn its part of the same rows. A source may let go of the rows above a
/// request, so every request to it starts where the first one did.
class GroupRows final : public RowSource {
 public:
  explicit GroupRows(RowSource& spread) : spread_(spread) {}

  ImageView spread_rows(int64_t top, int64_t count) {
    begin_ = std::min(begin_, top);
    end_ = std::max(end_, top + count);
    return rows_of(spread_.rows(begin_, end_ - begin_), top - begin_, count);
  }
  GroupRows& of(const Grouping::Part& part) {
    part_ = part;
    return *this;
  }
  ImageView rows(int64_t top, int64_t count) override {
    return part_in(spread_rows(top, count), part_);
  }

 private:
  RowSource& spread_;
  Grouping::Part part_{};
  int64_t begin_ = INT64_MAX;
  int64_t end_ = 0;
};

Shape with_channel_count(Shape shape, int channels) {
  shape.channels = channels;
  return shape;
}

}  // namespace

SpreadStage::SpreadStage(const Shape& input, const Grouping& grouping)
    : PointStage(input, grouping.spread_shape(input)), moves_(grouping.moves_in()) {
  for (const Move& move : grouping.moves_of_kept(input.channels)) moves_.push_back(move);
}

void SpreadStage::reference(const ImageView& in, const MutableImageView& out) const {
  for (const Move& move : moves_) {
    copy_pixels_reference(channels_in(in, move.channel, move.count),
                          channels_in(out, move.part.first + move.within, move.count));
  }
}

void SpreadStage::map(const ImageView& in, const MutableImageView& out) const {
  if (are_planes(moves_)) {
    copy_pixels(in, as_planes(out));
    return;
  }
  for_each_run(in.shape, [&](const Cut& run) {
    for (const Move& move : moves_) {
      move_run(cut_view(channels_in(in, move.channel, move.count), run),
               cut_view(moved_in(out, move), run));
    }
  });
}

void SpreadStage::encode(Jobs& jobs, const DeviceViews& views) const {
  for (const Move& move : moves_) {
    add_copy(jobs, channels_in(views.in, move.channel, move.count), moved_in(views.out, move));
  }
}

GroupsStage::GroupsStage(const Shape& image, const Grouping& grouping,
                         std::vector<std::unique_ptr<Stage>> stages)
    : Stage(grouping.spread_shape(image),
            with_channel_count(stages.front()->output(), image.channels)),
      grouping_(grouping),
      stages_(std::move(stages)),
      results_(grouping.moves_out()),
      kept_(grouping.moves_of_kept(image.channels)) {}

Cut GroupsStage::absorbable(const Cut& wanted) const {
  return kept_.empty() ? first().absorbable(wanted) : Cut{wanted.rect};
}

Cut GroupsStage::plan(const Cut& wanted) {
  Cut needed;
  for (const auto& stage : stages_) {
    InterruptScope::poll();
    needed = stage->narrow(wanted);
  }
  made_ = wanted.rect;
  made_.top -= needed.rect.top;
  made_.left -= needed.rect.left;
  return needed;
}

Shape GroupsStage::results_shape(int64_t rows) const {
  return {rows, output().width, grouping_.groups() * grouping_.group_channels(), output().dtype};
}

int64_t GroupsStage::survey_rows() const { return divide_up(kSurveyBytes, input().row_bytes()); }

void GroupsStage::prepare_for_cpu() {
  for (const auto& stage : stages_) stage->prepare_for_cpu();
  const Needs each = first().needs();
  // The input of a step is held until the last group has read it, so a shrink takes shorter steps.
  const int64_t height = output().height;
  const int64_t shrink = reads_in_order() ? std::max<int64_t>(input().height / height, 1) : 1;
  const int64_t rows = std::max(each.strip_rows, kStripBytes / output().row_bytes());
  step_ = std::clamp<int64_t>(rows / shrink, 1, height);
  workspace_bytes_ = round_up(std::ssize(stages_) * int64_t{sizeof(Workspace)}, kCacheLine);
  stage_bytes_ = round_up(each.scratch_bytes, kCacheLine);
}

Needs GroupsStage::needs() const {
  const Needs each = first().needs();
  const int64_t count = std::ssize(stages_);
  return {.access = each.access,
          .scratch_bytes = workspace_bytes_ + count * stage_bytes_ + results_shape(step_).bytes(),
          .held_bytes = count * (each.held_bytes + first().output().row_bytes()),
          .strip_rows = each.strip_rows,
          .extra_work_bytes = count * each.extra_work_bytes,
          .inner_pixels = each.inner_pixels};
}

int64_t GroupsStage::rows_asked(int64_t /*count*/) const {
  return first().rows_reached(surveys() ? std::max(step_, survey_rows()) : step_);
}

void GroupsStage::reference(const ImageView& in, const MutableImageView& out) const {
  Image results(results_shape(out.shape.height));
  for (int group = 0; group < grouping_.groups(); ++group) {
    const auto [channel, count] = grouping_.part_of(group);
    stages_[group]->reference(channels_in(in, channel, count),
                              channels_in(results.mutable_view(), channel, count));
  }
  const auto fill = [&](std::span<const Move> moves, const ImageView& from) {
    for (const Move& move : moves) {
      copy_pixels_reference(channels_in(from, move.part.first + move.within, move.count),
                            channels_in(out, move.channel, move.count));
    }
  };
  fill(results_, results);
  if (!kept_.empty()) fill(kept_, cut_view(in, {made_}));
}

class GroupsStage::Surveys final : public Survey {
 public:
  explicit Surveys(const GroupsStage& stage) : stage_(stage) {
    for (const auto& each : stage.stages_) surveys_.push_back(each->start_survey());
  }

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    const int64_t step = stage_.survey_rows();
    for (; top < bottom; top += step) {
      const int64_t end = std::min(top + step, bottom);
      GroupRows rows(in);
      rows.spread_rows(top, end - top);
      for (int group = 0; group < stage_.grouping_.groups(); ++group) {
        surveys_[group]->add(rows.of(stage_.grouping_.part_of(group)), top, end);
      }
    }
  }
  void finish() override {
    for (const auto& survey : surveys_) survey->finish();
  }
  [[nodiscard]] const Survey* of(int group) const { return surveys_[group].get(); }

 private:
  const GroupsStage& stage_;
  std::vector<std::unique_ptr<Survey>> surveys_;
};

std::unique_ptr<Survey> GroupsStage::start_survey() const {
  return std::make_unique<Surveys>(*this);
}

Workspace* GroupsStage::workspaces_in(Workspace& workspace) const {
  for (int group = 0; workspace.held_end == 0 && group < grouping_.groups(); ++group) {
    new (workspace.scratch + group * sizeof(Workspace)) Workspace{
        .scratch = workspace.scratch + workspace_bytes_ + group * stage_bytes_,
        .survey = workspace.survey != nullptr ? workspace.survey_as<Surveys>().of(group) : nullptr};
  }
  workspace.held_end = 1;
  return std::launder(reinterpret_cast<Workspace*>(workspace.scratch));
}

void GroupsStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                      Workspace& workspace) const {
  Workspace* const workspaces = workspaces_in(workspace);
  std::byte* const room = workspace.scratch + workspace_bytes_ + grouping_.groups() * stage_bytes_;
  // A stage that can write planes needs no results in between.
  const bool is_direct =
      !grouping_.shares_alpha &&
      first().accepts({nullptr, interleaved(first().input())}, channels_in(out, 0, grouping_.size));
  for (int64_t y = 0; y < out.shape.height; y += step_) {
    const MutableImageView to = rows_of(out, y, std::min(step_, out.shape.height - y));
    const MutableImageView results(room, results_shape(to.shape.height));
    GroupRows rows(in);
    for (int group = 0; group < grouping_.groups(); ++group) {
      const Grouping::Part part = grouping_.part_of(group);
      stages_[group]->run(rows.of(part), top + y,
                          is_direct ? channels_in(to, grouping_.first_of(group), grouping_.size)
                                    : part_in(results, part),
                          workspaces[group]);
    }
    for (const Move& move : kept_) {
      const ImageView kept = moved_in(rows.spread_rows(made_.top + top + y, to.shape.height), move);
      copy_pixels(cut_view(kept, {{0, made_.left, to.shape.height, made_.width}}),
                  channels_in(to, move.channel, move.count));
    }
    if (is_direct) continue;
    if (kept_.empty() && are_planes(results_)) {
      copy_pixels(as_planes(results), to);
      continue;
    }
    for_each_run(to.shape, [&](const Cut& run) {
      for (const Move& move : results_) {
        move_run(cut_view(moved_in(results, move), run),
                 cut_view(channels_in(to, move.channel, move.count), run));
      }
    });
  }
}

int64_t GroupsStage::device_scratch_bytes() const {
  return room_for(results_shape(output().height)) + first().device_scratch_bytes();
}

void GroupsStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView scratch = views.scratch;
  const ImageView results = take_from(scratch, results_shape(output().height));
  for (int group = 0; group < grouping_.groups(); ++group) {
    const Grouping::Part part = grouping_.part_of(group);
    stages_[group]->encode(jobs, {part_in(views.in, part), part_in(results, part), scratch});
    // Groups that need scratch take turns with it. Others share their launches.
    if (first().device_scratch_bytes() > 0) jobs.next_phase();
  }
  jobs.next_phase();
  for (const Move& move : results_) {
    add_copy(jobs, moved_in(results, move), channels_in(views.out, move.channel, move.count));
  }
  for (const Move& move : kept_) {
    add_copy(jobs, cut_view(moved_in(views.in, move), {made_}),
             channels_in(views.out, move.channel, move.count));
  }
}

}  // namespace pixlane::detail
