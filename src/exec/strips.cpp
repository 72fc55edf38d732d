#include "exec/strips.h"

#include <algorithm>

#include "core/activity.h"
#include "core/threads.h"
#include "exec/line.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

/// Counts a stream's time as decoding.
class TimedDecoder final : public RowStream {
 public:
  explicit TimedDecoder(RowStream& stream) : stream_(stream) {}

  [[nodiscard]] Shape shape() const override { return stream_.shape(); }
  void allow_threads(int threads) override { stream_.allow_threads(threads); }
  Rect start(const Rect& needed) override {
    const ActivityScope scope(Activity::kDecoding);
    return stream_.start(needed);
  }
  void read(int64_t top, const MutableImageView& out) override {
    const ActivityScope scope(Activity::kDecoding);
    stream_.read(top, out);
  }
  void finish() override {
    const ActivityScope scope(Activity::kDecoding);
    stream_.finish();
  }

 private:
  RowStream& stream_;
};

/// With less than this for each, a second thread gained nothing on flips, gray and resizes.
constexpr int64_t kBytesPerThread = int64_t{1} << 20;

bool needs_whole_input(const Stage& stage) {
  const Access access = stage.needs().access;
  return access == Access::kSurvey || access == Access::kRandom;
}

class Executor {
 public:
  Executor(int threads, int64_t strip_rows) : threads_(threads), strip_rows_(strip_rows) {}

  /// Holds two images at a time, however many stages need their whole input. If `in` is a view of
  /// `held`, it is freed as soon as it has been read.
  void from_memory(Stages stages, ImageView in, const MutableImageView& out,
                   Image held = {}) const {
    for (size_t split = 0; (split = first_out_of_order(stages)) < stages.size();) {
      Image whole(interleaved(stages[split]->input()));
      run_fused(stages.first(split), in, whole.mutable_view());
      held = std::move(whole);
      in = held;
      stages = stages.subspan(split);
    }
    run_fused(stages, in, out);
  }

  void from_stream(Stages stages, RowStream& decoder, const Rect& needed,
                   const MutableImageView& out) const {
    TimedDecoder stream(decoder);
    stream.allow_threads(threads_);
    const Rect delivered = stream.start(needed);
    if (stages.empty() && delivered == needed) {
      stream.read(0, out);
      stream.finish();
      return;
    }
    StreamRows rows(stream, needed, delivered);
    // Threads cannot share a stream, so they get the decoded image. So does a stage that needs all
    // of its input.
    if (stages.empty() || shares_input(stages) || needs_whole_input(*stages.front())) {
      const ImageView decoded = rows.rows(0, needed.height);
      stream.finish();
      stages.empty() ? copy_pixels(decoded, out) : from_memory(stages, decoded, out);
    } else if (const size_t split = first_out_of_order(stages); split < stages.size()) {
      Image whole(interleaved(stages[split]->input()));
      run_band(stages.first(split), rows, {}, whole.mutable_view(), 0, whole.shape().height);
      stream.finish();
      const ImageView in = whole;
      from_memory(stages.subspan(split), in, out, std::move(whole));
    } else {
      run_band(stages, rows, {}, out, 0, out.shape.height);
      stream.finish();
    }
  }

 private:
  /// The first stage, other than the very first, that needs all of its input at once.
  static size_t first_out_of_order(Stages stages) {
    size_t index = 1;
    while (index < stages.size() && !needs_whole_input(*stages[index])) ++index;
    return index;
  }

  /// Whether the decoded image should be held for several threads. If some stage would rather
  /// follow the decoder, the stages before it get threads only to enlarge the image.
  [[nodiscard]] bool shares_input(Stages stages) const {
    const auto sparing = std::ranges::find_if(stages, [](const auto& stage) {
      const Access access = stage->needs().access;
      return access == Access::kSerial || access == Access::kInOrderWithDecoder;
    });
    return band_count(stages, stages.back()->output().height) > 1 &&
           (sparing == stages.end() || (*sparing)->input().width > stages[0]->input().width);
  }

  /// Runs stages of which only the first may need its whole input.
  void run_fused(Stages stages, const ImageView& in, const MutableImageView& out) const {
    Surveys surveys;
    if (stages.front()->surveys()) surveys[stages.front().get()] = survey(stages.first(1), in);
    const int64_t height = out.shape.height;
    const int64_t bands = band_count(stages, height);
    const size_t serial = first_serial(stages);
    if (serial == stages.size() && bands > 1) {
      parallel_for(bands, threads_, [&](int64_t band) {
        MemoryRows rows(in);
        run_band(stages, rows, surveys, out, height * band / bands, height * (band + 1) / bands);
      });
    } else if (serial == 0 || serial == stages.size()) {
      MemoryRows rows(in);
      run_band(stages, rows, surveys, out, 0, height);
    } else {
      SharedRows rows(stages.first(serial), in, surveys, static_cast<int>(bands));
      run_band(stages.subspan(serial), rows, surveys, out, 0, height);
    }
  }

  /// Surveys `in` for the one stage of `stages`.
  [[nodiscard]] std::unique_ptr<Survey> survey(Stages stages, const ImageView& in) const {
    std::unique_ptr<Survey> survey = stages.front()->start_survey();
    const int64_t height = in.shape.height;
    const int64_t bands = band_count(stages, height);
    parallel_for(bands, threads_, [&](int64_t band) {
      MemoryRows rows(in);
      survey->add(rows, height * band / bands, height * (band + 1) / bands);
    });
    survey->finish();
    return survey;
  }

  [[nodiscard]] int64_t band_count(Stages stages, int64_t height) const {
    int64_t bytes = 0;
    for (const auto& stage : stages) {
      bytes += stage->input().bytes() + stage->output().bytes() + stage->needs().extra_work_bytes;
    }
    const int64_t worthwhile = strip_rows_ > 0 ? height : bytes / kBytesPerThread;
    if (worthwhile < 2) return 1;
    return std::min({worthwhile, height, int64_t{usable_threads(threads_)}});
  }

  /// Makes rows [top, bottom) of `out` on this thread, with others' help in serial stages.
  void run_band(Stages stages, RowSource& source, const Surveys& surveys,
                const MutableImageView& out, int64_t top, int64_t bottom) const {
    const auto threads = static_cast<int>(
        first_serial(stages) < stages.size() ? band_count(stages, kMaxThreads) : 1);
    const Line line(stages.first(stages.size() - 1), source, surveys, threads);
    Runner last(*stages.back(), line.rows(), surveys, threads);
    run_in_strips(last, top, rows_of(out, top, bottom - top),
                  strip_rows_ > 0 ? strip_rows_ : strip_rows_of(stages));
  }

  int threads_;
  int64_t strip_rows_;
};

}  // namespace

void prepare_strips(const Plan& plan) {
  for (const auto& stage : plan.stages) stage->prepare_for_cpu();
}

void run_prepared_strips(const Plan& plan, const ImageView& in, const MutableImageView& out) {
  Executor(0, 0).from_memory(plan.stages, cut_view(in, {plan.source}), out);
}

void run_strips(const Plan& plan, const Input& input, const MutableImageView& out, int threads,
                int64_t strip_rows) {
  prepare_strips(plan);
  const Executor executor(threads, strip_rows);
  if (RowStream* const* stream = std::get_if<RowStream*>(&input)) {
    executor.from_stream(plan.stages, **stream, plan.source, out);
  } else {
    executor.from_memory(plan.stages, cut_view(std::get<ImageView>(input), {plan.source}), out);
  }
}

}  // namespace pixlane::detail
