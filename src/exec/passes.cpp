#include "exec/passes.h"

#include <algorithm>
#include <atomic>
#include <optional>

#include "core/numbers.h"
#include "core/threads.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

/// A band repeats its neighbours' halo, and the tiles that it shares with them. At this size those
/// are a small part of it.
constexpr int64_t kMostBandBytes = int64_t{64} << 20;
/// A thread is not worth a decoder of its own for less.
constexpr int64_t kBytesPerDecoder = int64_t{1} << 20;
/// Where rows cannot be skipped, every thread decodes them all, so more would only burn time.
constexpr int kMostRepeatingThreads = 4;
/// The most that a serial stage takes for each further thread.
constexpr int64_t kHelperBytes = int64_t{1} << 20;
/// For each buffer's last page, a stage's small tables, and so on.
constexpr int64_t kSlackBytes = int64_t{16} << 10;

int64_t rows_asked(const Stage& stage, int64_t count) {
  if (!stage.reads_in_order()) return stage.input().height;
  return std::min(stage.rows_asked(count), stage.input().height);
}

}  // namespace

/// One thread's source and stages.
class Passes::Worker final : public RowSource {
 public:
  Worker(const Passes& owner, const Pass& pass, const Image& held, const Surveys& surveys,
         int threads)
      : owner_(owner),
        pass_(pass),
        held_(held),
        surveys_(surveys),
        threads_(threads),
        line_(pass.stages.first(pass.stages.size() - 1), *this, surveys, threads,
              std::span(pass.most_rows).subspan(1)) {}

  /// The stream is opened only now, as a measure may make its result from its survey alone.
  ImageView rows(int64_t top, int64_t count) override {
    if (!pass_.reads_origin) return rows_of(held_.view(), top, count);
    if (!decoded_) {
      stream_ = owner_.origin_.open();
      const Rect& needed = owner_.plan_.source;
      decoded_.emplace(*stream_, needed, stream_->start(needed));
      decoded_->reserve(pass_.most_rows.front());
    }
    return decoded_->rows(top, count);
  }

  void add_to(Survey& survey, int64_t top, int64_t bottom) {
    survey.add(line_.rows(), top, bottom);
  }

  void make(int64_t top, const MutableImageView& out) {
    if (!last_) last_.emplace(*pass_.stages.back(), line_.rows(), surveys_, threads_);
    run_in_strips(*last_, top, out, strip_rows_of(pass_.stages));
  }

  void finish() {
    if (stream_) stream_->finish();
  }

 private:
  const Passes& owner_;
  const Pass& pass_;
  const Image& held_;
  const Surveys& surveys_;
  int threads_;  // For serial stages.
  std::unique_ptr<RowStream> stream_;
  std::optional<StreamRows> decoded_;
  Line line_;
  std::optional<Runner> last_;
};

Passes::Passes(const Plan& plan, RowOrigin origin, const Shape& result, RowSink* sink)
    : plan_(plan), origin_(std::move(origin)), result_(result), sink_(sink) {
  for (const auto& stage : plan.stages) {
    stage->prepare_for_cpu();
    table_bytes_ += stage->held_bytes() + stage->output().row_bytes() + kSlackBytes;
  }
}

const Stage* Passes::largest_holder() const {
  const Stage* largest = nullptr;
  for (const auto& stage : plan_.stages) {
    if (stage->reads_in_order()) continue;
    if (largest == nullptr || stage->input().bytes() > largest->input().bytes()) {
      largest = stage.get();
    }
  }
  return largest;
}

std::vector<Passes::Pass> Passes::passes_for(int64_t held_by_choice) const {
  const Stages all = plan_.stages;
  std::vector<Pass> passes;
  size_t first = 0;
  const auto add = [&](Goal goal, size_t end, const Shape& result) {
    passes.push_back(measured({goal, all.subspan(first, end - first), first == 0, result}));
  };
  for (size_t i = 0; i < all.size(); ++i) {
    const Stage& stage = *all[i];
    const Shape input = interleaved(stage.input());
    const bool holds =
        !stage.reads_in_order() || (stage.surveys() && input.bytes() <= held_by_choice);
    if (holds && i > 0) {
      add(Goal::kHold, i, input);
      first = i;
    }
    if (stage.surveys()) add(Goal::kSurvey, i + 1, input);
  }
  // A small result may have fewer of the sink's strips than there are threads.
  const bool holds_result =
      sink_ == nullptr || result_.bytes() + sink_->working_bytes(result_.height) <=
                              std::min(held_by_choice, kMostBandBytes / 2);
  add(holds_result ? Goal::kHold : Goal::kSink, all.size(), result_);
  return passes;
}

Passes::Pass Passes::measured(Pass pass) const {
  const Stage& last = *pass.stages.back();
  int64_t rows = std::min(strip_rows_of(pass.stages), last.output().height);
  if (pass.goal == Goal::kSurvey) {
    rows = std::max(divide_up(kStripBytes, last.input().row_bytes()), last.needs().strip_rows);
  }
  pass.most_rows.resize(pass.stages.size());
  for (size_t i = pass.stages.size(); i-- > 0;) {
    const Stage& stage = *pass.stages[i];
    pass.most_rows[i] = rows = rows_asked(stage, rows);
    pass.thread_bytes += stage.needs().scratch_bytes + kSlackBytes;
    if (i > 0) pass.thread_bytes += rows * stage.input().row_bytes();
  }
  pass.shared_bytes = table_bytes_ + (pass.goal == Goal::kHold ? pass.result.bytes() : 0);
  if (pass.reads_origin) {
    // A stream may deliver whole rows.
    pass.thread_bytes += origin_.stream_bytes + rows * origin_.shape.row_bytes();
  } else {
    pass.shared_bytes += pass.stages.front()->input().bytes();
  }
  return pass;
}

int64_t Passes::thread_bytes(const Pass& pass, int64_t rows) const {
  if (pass.goal != Goal::kSink) return pass.thread_bytes;
  return pass.thread_bytes + rows * pass.result.row_bytes() + sink_->working_bytes(rows);
}

int64_t Passes::fewest_band_rows(const Pass& pass) const {
  return pass.goal == Goal::kSink ? sink_->strip_rows() : 1;
}

int64_t Passes::least_bytes(const std::vector<Pass>& passes) const {
  int64_t least = 0;
  for (const Pass& pass : passes) {
    least = std::max(least, pass.shared_bytes + thread_bytes(pass, fewest_band_rows(pass)));
  }
  return least;
}

Image Passes::run(int64_t bytes, int threads) const {
  std::vector<Pass> passes = passes_for(bytes / 4);
  if (least_bytes(passes) > bytes) passes = passes_for(0);
  Image held;
  Surveys surveys;
  for (const Pass& pass : passes) {
    Image made = run(pass, held, surveys, bytes - pass.shared_bytes, threads);
    if (pass.goal != Goal::kSurvey) held = std::move(made);
  }
  if (sink_ == nullptr) return held;
  if (!held.empty()) sink_->write(0, held.mutable_view());
  return {};
}

Image Passes::run(const Pass& pass, const Image& held, Surveys& surveys, int64_t bytes,
                  int threads) const {
  const int64_t height = pass.result.height;
  const int64_t step = fewest_band_rows(pass);
  const int64_t steps = divide_up(height, step);
  const int64_t work = pass.stages.front()->input().bytes() + pass.result.bytes();
  int helpers = 1;
  if (first_serial(pass.stages) < pass.stages.size()) {
    const int64_t spare = (bytes - thread_bytes(pass, step)) / (2 * kHelperBytes);
    helpers = static_cast<int>(std::clamp<int64_t>(1 + spare, 1, threads));
    bytes -= (helpers - 1) * kHelperBytes;
    threads = 1;
  }
  if (pass.reads_origin && !origin_.skips) threads = std::min(threads, kMostRepeatingThreads);
  // A thread should have room for a band as large as what it holds anyway, or halos take over.
  const int64_t worthwhile =
      pass.goal == Goal::kSink ? thread_bytes(pass, step) + pass.thread_bytes : pass.thread_bytes;
  const int64_t workers = std::clamp<int64_t>(
      std::min({bytes / worthwhile, work / kBytesPerDecoder, steps}), 1, threads);

  int64_t bands = workers;
  if (pass.goal == Goal::kSink) {
    const int64_t fixed = thread_bytes(pass, 0);
    const int64_t most_steps =
        std::min((bytes / workers - fixed) / (thread_bytes(pass, step) - fixed),
                 divide_up(kMostBandBytes, step * pass.result.row_bytes()));
    bands = std::min(round_up(divide_up(steps, most_steps), workers), steps);
  }
  const auto top_of = [&](int64_t band) { return std::min(steps * band / bands * step, height); };

  Image result = pass.goal == Goal::kHold ? Image(pass.result) : Image();
  const Stage& last = *pass.stages.back();
  if (pass.goal == Goal::kSurvey) surveys[&last] = last.start_survey();
  std::atomic<int64_t> next{0};
  parallel_for(workers, threads, [&](int64_t /*worker*/) {
    Worker worker(*this, pass, held, surveys, helpers);
    const Buffer room(
        pass.goal == Goal::kSink ? divide_up(steps, bands) * step * pass.result.row_bytes() : 0);
    for (int64_t band = next++; band < bands; band = next++) {
      const int64_t top = top_of(band);
      const int64_t rows = top_of(band + 1) - top;
      if (pass.goal == Goal::kSurvey) {
        worker.add_to(*surveys.at(&last), top, top + rows);
      } else if (pass.goal == Goal::kHold) {
        worker.make(top, rows_of(result.mutable_view(), top, rows));
      } else {
        const MutableImageView out = rows_of(MutableImageView(room.data(), pass.result), 0, rows);
        worker.make(top, out);
        sink_->write(top, out);
      }
    }
    worker.finish();
  });
  if (pass.goal == Goal::kSurvey) surveys.at(&last)->finish();
  return result;
}

}  // namespace pixlane::detail
