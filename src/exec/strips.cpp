#include "exec/strips.h"

#include <algorithm>

#include "core/threads.h"
#include "exec/line.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

/// With less than this for each, a second thread gained nothing on flips, gray and resizes.
constexpr int64_t kBytesPerThread = int64_t{1} << 20;

bool needs_whole_input(const Stage& stage) { return stage.surveys() || !stage.reads_in_order(); }

class Executor {
 public:
  Executor(int threads, int64_t strip_rows) : threads_(threads), strip_rows_(strip_rows) {}

  void from_memory(Stages stages, const ImageView& in, const MutableImageView& out) const {
    if (const size_t split = first_out_of_order(stages); split < stages.size()) {
      Image whole(interleaved(stages[split]->input()));
      from_memory(stages.first(split), in, whole.mutable_view());
      from_memory(stages.subspan(split), whole, out);
      return;
    }
    const int64_t height = out.shape.height;
    const int64_t bands = band_count(stages, height);
    if (stages.front()->surveys()) survey(stages.first(1), in);
    const size_t serial = first_serial(stages);
    if (serial == stages.size()) {
      parallel_for(bands, threads_, [&](int64_t band) {
        MemoryRows rows(in);
        run_band(stages, rows, out, height * band / bands, height * (band + 1) / bands);
      });
    } else if (serial == 0) {
      MemoryRows rows(in);
      run_band(stages, rows, out, 0, height);
    } else {
      SharedRows rows(stages.first(serial), in, static_cast<int>(bands));
      run_band(stages.subspan(serial), rows, out, 0, height);
    }
  }

  void from_stream(Stages stages, RowStream& stream, const Rect& needed,
                   const MutableImageView& out) const {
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
      run_band(stages.first(split), rows, whole.mutable_view(), 0, whole.shape().height);
      stream.finish();
      from_memory(stages.subspan(split), whole, out);
    } else {
      run_band(stages, rows, out, 0, out.shape.height);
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

  /// Stages before one that spares memory get threads only to enlarge the image.
  [[nodiscard]] bool shares_input(Stages stages) const {
    const auto sparing = std::ranges::find_if(stages, &Stage::spares_memory);
    return band_count(stages, stages.back()->output().height) > 1 &&
           (sparing == stages.end() || (*sparing)->input().width > stages[0]->input().width);
  }

  /// Shows `in` to the one stage of `stages`.
  void survey(Stages stages, const ImageView& in) const {
    const int64_t height = in.shape.height;
    const int64_t bands = band_count(stages, height);
    parallel_for(bands, threads_, [&](int64_t band) {
      MemoryRows rows(in);
      stages.front()->survey(rows, height * band / bands, height * (band + 1) / bands);
    });
    stages.front()->end_survey();
  }

  [[nodiscard]] int64_t band_count(Stages stages, int64_t height) const {
    int64_t bytes = 0;
    for (const auto& stage : stages) bytes += stage->work_bytes();
    const int64_t worthwhile = strip_rows_ > 0 ? height : bytes / kBytesPerThread;
    if (worthwhile < 2) return 1;
    return std::min({worthwhile, height, int64_t{usable_threads(threads_)}});
  }

  /// Makes rows [top, bottom) of `out` on this thread, with others' help in serial stages.
  void run_band(Stages stages, RowSource& source, const MutableImageView& out, int64_t top,
                int64_t bottom) const {
    const auto threads = static_cast<int>(
        first_serial(stages) < stages.size() ? band_count(stages, kMaxThreads) : 1);
    const Line line(stages.first(stages.size() - 1), source, threads);
    Runner last(*stages.back(), line.rows(), threads);
    run_in_strips(last, top, rows_of(out, top, bottom - top),
                  strip_rows_ > 0 ? strip_rows_ : strip_rows_of(stages));
  }

  int threads_;
  int64_t strip_rows_;
};

}  // namespace

void run_strips(const Plan& plan, const Input& input, const MutableImageView& out, int threads,
                int64_t strip_rows) {
  for (const auto& stage : plan.stages) stage->prepare_for_cpu();
  const Executor executor(threads, strip_rows);
  if (RowStream* const* stream = std::get_if<RowStream*>(&input)) {
    executor.from_stream(plan.stages, **stream, plan.source, out);
  } else {
    executor.from_memory(plan.stages, cut_view(std::get<ImageView>(input), {plan.source}), out);
  }
}

}  // namespace pixlane::detail
