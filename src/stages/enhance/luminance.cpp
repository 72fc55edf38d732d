#include "stages/enhance/luminance.h"

#include <algorithm>

#include "core/buffer.h"
#include "stages/enhance/counts.h"
#include "stages/enhance/kernels.h"
#include "stages/enhance/rules.h"
#include "stages/point/point.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

/// The scratch starts with the inner stage's `Workspace`.
constexpr int64_t kHeadBytes = 64;
static_assert(sizeof(Workspace) <= kHeadBytes);

/// Makes rows gray as they are asked for. They gather in `room`, and move up only when it is full.
class GrayRows final : public RowSource {
 public:
  GrayRows(const Stage& gray, RowSource& colour, const MutableImageView& room, Workspace& held)
      : gray_(gray), colour_(colour), room_(room), held_(held) {}

  ImageView rows(int64_t top, int64_t count) override {
    int64_t& begin = held_.held_begin;
    int64_t& end = held_.held_end;
    colour_.rows(top, count);  // So that it holds them all, for the colours to be read too.
    if (top < begin || top >= end) {
      begin = end = top;
    } else if (top + count - begin > room_.shape.height) {
      std::memmove(room_.data, room_.at(top - begin), (end - top) * room_.strides.row_bytes);
      begin = top;
    }
    if (end < top + count) {
      gray_.run(colour_, end, rows_of(room_, end - begin, top + count - end), held_);
      end = top + count;
    }
    return rows_of(room_, top - begin, count);
  }

 private:
  const Stage& gray_;
  RowSource& colour_;
  MutableImageView room_;
  Workspace& held_;
};

int64_t padded_bytes(const Shape& shape) { return round_up<int64_t>(shape.bytes(), 64) + 64; }

}  // namespace

LuminanceStage::LuminanceStage(const Shape& shape, std::unique_ptr<Stage> inner, int64_t halo,
                               uint32_t white)
    : Stage(shape, shape), inner_(std::move(inner)), halo_(halo), white_(white) {
  if (shape.channels >= 3) {
    gray_ = std::make_unique<GrayStage>(shape, Compat::kPillow);
  } else {
    gray_ = std::make_unique<ChannelStage>(shape, inner_->input(), ChannelStage::Sources{0});
  }
}

Cut LuminanceStage::plan(const Cut& wanted) {
  made_ = wanted.rect;
  return inner_->narrow(wanted);
}

void LuminanceStage::reference(const ImageView& in, const MutableImageView& out) const {
  Image before(inner_->input());
  Image after(inner_->output());
  gray_->reference(in, before.mutable_view());
  inner_->reference(before, after.mutable_view());
  const ImageView colours = cut_view(in, {made_});
  with_type(in.shape.dtype, [&]<class T>(T) {
    for (int64_t y = 0; y < out.shape.height; ++y) {
      for (int64_t x = 0; x < out.shape.width; ++x) {
        const auto at = [&](const ImageView& view, int c) {
          return static_cast<uint32_t>(value_at<T>(view, y, x, c));
        };
        const uint32_t old = at(cut_view(before.view(), {made_}), 0);
        uint32_t highest = 0;
        for (int c = 0; c < colours_of(in.shape); ++c) highest = std::max(highest, at(colours, c));
        const int scale = chroma_scale(old, at(after, 0), highest, white_);
        for (int c = 0; c < in.shape.channels; ++c) {
          const bool is_alpha = c == colours_of(in.shape);
          set_value(out, y, x, c,
                    static_cast<T>(is_alpha ? at(colours, c)
                                            : relit(at(colours, c), old, at(after, 0), scale)));
        }
      }
    }
  });
}

Shape LuminanceStage::made_shape() const {
  Shape shape = inner_->output();
  shape.height = std::min(shape.height, divide_up(kStripBytes, input().row_bytes()));
  return shape;
}

Shape LuminanceStage::read_shape() const {
  Shape shape = inner_->input();
  // A survey's strip fits too.
  shape.height = std::min(shape.height, divide_up(kStripBytes, shape.row_bytes()) + 2 * halo_);
  return shape;
}

Needs LuminanceStage::needs() const {
  Needs needs = inner_->needs();
  needs.scratch_bytes += kHeadBytes + padded_bytes(made_shape()) + padded_bytes(read_shape());
  return needs;
}

/// Passes the rows on to the inner stage's survey, as gray.
class LuminanceStage::GraySurvey final : public Survey {
 public:
  explicit GraySurvey(const LuminanceStage& stage)
      : stage_(stage), inner_(stage.inner_->start_survey()) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    const Buffer room(stage_.read_shape().bytes());
    Workspace held;
    GrayRows rows(*stage_.gray_, in, {room.data(), stage_.read_shape()}, held);
    inner_->add(rows, top, bottom);
  }
  void finish() override { inner_->finish(); }
  [[nodiscard]] const Survey* inner() const { return inner_.get(); }

 private:
  const LuminanceStage& stage_;
  std::unique_ptr<Survey> inner_;
};

std::unique_ptr<Survey> LuminanceStage::start_survey() const {
  return std::make_unique<GraySurvey>(*this);
}

void LuminanceStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                         Workspace& workspace) const {
  const MutableImageView made(workspace.scratch + kHeadBytes, made_shape());
  const MutableImageView room(made.data + padded_bytes(made.shape), read_shape());
  if (workspace.held_end == 0) {
    std::memset(made.data, 0, padded_bytes(made.shape));
    new (workspace.scratch) Workspace{.scratch = room.data + padded_bytes(room.shape),
                                      .survey = workspace.survey_as<GraySurvey>().inner()};
  }
  // All at once, so that the source moves its halo once.
  const int64_t first = std::max<int64_t>(made_.top + top - halo_ / 2, 0);
  in.rows(first, std::min(made_.top + top + out.shape.height + halo_ / 2, input().height) - first);
  GrayRows rows(*gray_, in, room, workspace);
  for (int64_t y = 0; y < out.shape.height; y += made.shape.height) {
    const int64_t count = std::min(made.shape.height, out.shape.height - y);
    inner_->run(rows, top + y, rows_of(made, 0, count),
                *std::launder(reinterpret_cast<Workspace*>(workspace.scratch)));
    relight(cut_view(in.rows(made_.top + top + y, count), {{0, made_.left, count, made_.width}}),
            made.data, white_, rows_of(out, y, count));
  }
}

int64_t LuminanceStage::device_scratch_bytes() const {
  return room_for(inner_->input()) + room_for(inner_->output()) + inner_->device_scratch_bytes();
}

void LuminanceStage::encode(Jobs& jobs, const DeviceViews& views) const {
  ImageView scratch = views.scratch;
  const ImageView before = take_from(scratch, inner_->input());
  const ImageView after = take_from(scratch, inner_->output());
  gray_->encode(jobs, {views.in, before, scratch});
  jobs.next_phase();
  inner_->encode(jobs, {before, after, scratch});
  jobs.next_phase();
  const ImageView in = cut_view(views.in, {made_});
  const RelightJob job{work_in_items(in, views.out, made_.width), input().channels,
                       static_cast<int32_t>(size_of(input().dtype)), white_};
  jobs.add(variant_of(EnhanceKernel::kRelight), job, in, views.out, {}, &after);
}

}  // namespace pixlane::detail
