#include "pipeline/bounded.h"

#include <algorithm>
#include <array>

#include "codecs/tiff/writer.h"
#include "core/fail.h"
#include "exec/passes.h"
#include "pipeline/likeness.h"
#include "pipeline/planner.h"
#include "pipeline/task.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

int64_t pixels_of(const Shape& shape) { return shape.height * shape.width; }

/// What it takes to encode a result that is held. A file's bytes gather in a vector, which takes
/// three times their size as it grows, and a JPEG of noise is over half as large again as its
/// pixels. libwebp took 35 bytes for each pixel of noise.
int64_t encoding_bytes(const std::filesystem::path& output, const Shape& shape) {
  if (output.empty()) return 0;
  if (is_named_for(output, kWebp)) return 48 * pixels_of(shape) + (int64_t{16} << 20);
  if (is_named_for(output, kNpy)) return shape.bytes();
  return 5 * shape.bytes() + 64 * shape.row_bytes() + (int64_t{1} << 20);
}

/// A TIFF file that is begun only once it has something to hold.
class TiffOutput final : public RowSink {
 public:
  TiffOutput(const BoundedTask& task, const Shape& shape, Metadata metadata, uint32_t white)
      : white_(white),
        writer_(shape, std::move(metadata), task.write,
                [this](int64_t offset, ByteSpan bytes) { file_->write_at(offset, bytes); }) {}

  [[nodiscard]] int64_t strip_rows() const override { return writer_.strip_rows(); }
  [[nodiscard]] int64_t working_bytes(int64_t rows) const override {
    return writer_.working_bytes(rows);
  }
  [[nodiscard]] int64_t held_bytes() const { return writer_.held_bytes(); }

  void begin(const std::filesystem::path& path) { file_ = std::make_unique<AtomicFile>(path); }
  void write(int64_t top, const MutableImageView& band) override {
    stretch_to_16_bits(band, white_);
    writer_.write(top, band);
  }
  void commit() {
    writer_.finish();
    file_->commit();
  }

 private:
  uint32_t white_;
  std::unique_ptr<AtomicFile> file_;
  TiffWriter writer_;
};

/// A task that has been planned, and found to fit.
class Planned {
 public:
  explicit Planned(const BoundedTask& task)
      : task_(task), file_(task.input, decode_step(task.steps), task.budget.spare()) {
    if (!file_.is_open()) refuse(file_.held_bytes(), why_held(), true);
    Chain chain = chain_of(file_, task.steps, task.key);
    // Some tables are filled as they are planned.
    for (const Chain::Link& link : chain.links()) {
      const int64_t bytes = link.stage ? link.stage->held_bytes() : 0;
      if (bytes > std::max(task.budget.spare(), kUncheckedBytes)) {
        refuse(bytes, fmt::format("{} holds {} of its own", link.origin, size_text(bytes)), true);
      }
    }
    result_ = chain.shape();
    white_ = chain.white();
    if (is_written_as_tiff(task.output, result_)) {
      tiff_ = std::make_unique<TiffOutput>(task, result_, metadata_of(file_, chain), white_);
    }
    plan_ = plan_fused(std::move(chain), &file_.decoder(), ImageView(nullptr, result_));
    // Only what a stage has made can be held, or written.
    if (plan_.stages.empty() || !plan_.stages.front()->reads_in_order()) {
      const Shape source = Cut{plan_.source}.shape(file_.decoder().shape());
      plan_.stages.insert(plan_.stages.begin(),
                          std::make_unique<CopyStage>(source, Cut::of(source)));
    }
    decoding_ = in_full_ = file_.decoder().holding(plan_.source);
    passes_ =
        std::make_unique<Passes>(plan_,
                                 RowOrigin{file_.decoder().shape(), [this] { return reopen(); },
                                           decoding_.bytes, decoding_.skips},
                                 result_, tiff_.get());
    try {
      check();
    } catch (const OverBudget&) {
      if (in_full_.least_bytes == 0) throw;
      holds_least_ = true;
      check_with({in_full_.least_bytes});
    }
  }

  Image run() {
    if (tiff_) tiff_->begin(task_.output);
    Image result;
    try {
      result = passes_->run(task_.budget.spare() - kept_bytes(), task_.budget.threads());
    } catch (const MustHoldMore&) {
      is_irregular_ = true;
      check_with(in_full_);  // This refuses, as it did at first.
      throw;
    }
    if (tiff_) {
      tiff_->commit();
    } else if (!task_.output.empty() && !is_named_for(task_.output, kNpy)) {
      stretch_to_16_bits(result.mutable_view(), white_);
    }
    return result;
  }

 private:
  [[nodiscard]] std::unique_ptr<Decoder> reopen() const {
    std::unique_ptr<Decoder> decoder = file_.reopen();
    if (holds_least_) decoder->hold_least();
    return decoder;
  }

  void check_with(const Holding& decoding) {
    decoding_ = decoding;
    passes_->set_stream_bytes(decoding.bytes);
    check();
  }

  /// What is held from the first pass to the last.
  [[nodiscard]] int64_t kept_bytes() const {
    return file_.held_bytes() + decoding_.header_bytes + (tiff_ ? tiff_->held_bytes() : 0);
  }

  [[nodiscard]] const char* why_held() const {
    if (is_irregular_) return "its data is damaged or unusual, so it is held whole";
    if (file_.is_pipe()) return "a pipe is held whole";
    return &file_.codec() == &kTiff ? "a row of its strips or tiles is held at once"
                                    : "only a TIFF is read in parts";
  }

  [[noreturn]] void refuse(int64_t work, const std::string& reason, bool is_part = false) const {
    const int64_t needed = task_.budget.needed_for(work);
    throw OverBudget(
        fmt::format("{}: {}; it needs --memory {}{}, and has {}", task_.input.name.native(), reason,
                    size_text(needed), is_part ? " or more" : "", size_text(task_.budget.bytes())),
        needed);
  }

  /// Something that is held whole, and why.
  struct Held {
    std::string reason;
    int64_t bytes = 0;
    int64_t pixels = 0;
  };

  [[nodiscard]] Held held_for_step() const {
    const Stage* stage = passes_->largest_holder();
    if (stage == nullptr) return {};
    return {stage->origin() == kOrientation
                ? "its orientation cannot be streamed (--no-orient ignores it)"
                : fmt::format("{} cannot be streamed", stage->origin()),
            stage->input().bytes(), pixels_of(stage->input())};
  }

  void check() const {
    const int64_t writing = tiff_ ? 0 : result_.bytes() + encoding_bytes(task_.output, result_);
    const Held step = held_for_step();
    const std::array held{step,
                          Held{why_held(), file_.held_bytes() + decoding_.bytes, decoding_.pixels},
                          Held{"a result is held whole unless it is an image in a TIFF", writing,
                               tiff_ ? 0 : pixels_of(result_)}};
    const int64_t work = std::max(kept_bytes() + passes_->least_bytes(), writing);
    if (const int64_t lack = work - task_.budget.spare(); lack > 0) {
      if (step.bytes >= lack) refuse(work, step.reason);
      const Held& most = *std::ranges::max_element(held, {}, &Held::bytes);
      const bool stands_out = most.bytes > std::max(work / 3, kUncheckedBytes);
      refuse(work, stands_out ? most.reason : "the program and a few rows do not fit");
    }
    // As without a budget, steps may make an image larger than the limit.
    const int64_t limit = decode_step(task_.steps).max_pixels;
    const Held& most = *std::ranges::max_element(held, {}, &Held::pixels);
    if (std::min(most.pixels, pixels_of(file_.decoder().shape())) > limit) {
      throw OverBudget(
          fmt::format("{}: {}; that holds {} pixels, which is {}, {}", task_.input.name.native(),
                      most.reason, most.pixels, kPastMaxPixels, limit),
          0);
    }
  }

  const BoundedTask& task_;
  OpenImage file_;
  Shape result_;
  uint32_t white_ = 0;
  Holding in_full_;  // What the decoder would like to hold.
  Holding decoding_;
  bool holds_least_ = false;
  bool is_irregular_ = false;
  std::unique_ptr<TiffOutput> tiff_;
  Plan plan_;
  std::unique_ptr<Passes> passes_;
};

template <class Work>
auto naming(const std::filesystem::path& input, const Work& work) {
  try {
    return work();
  } catch (const OverBudget&) {
    throw;
  } catch (...) {
    rethrow_from(input.native());
  }
}

}  // namespace

void BoundedTask::check() const {
  naming(input.name, [&] { const Planned planned(*this); });
}

Image BoundedTask::run() const {
  return naming(input.name, [&] { return Planned(*this).run(); });
}

}  // namespace pixlane::detail
