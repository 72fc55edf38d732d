#include "pipeline/batch_steps.h"

#include <algorithm>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/threads.h"
#include "device/transfer.h"
#include "ops/checks.h"
#include "ops/registry.h"
#include "ops/training/batch_editor.h"
#include "pipeline/masks.h"
#include "pipeline/stack.h"
#include "stages/mix/mix.h"

namespace pixlane::detail {
namespace {

class Editor final : public BatchEditor {
 public:
  Editor(const Program& program, std::span<const MaskOptions> mask_options, Batch& batch)
      : program_(program), mask_options_(mask_options), batch_(batch) {
    for (size_t i = 0; i < batch.ok.size(); ++i) {
      if (batch.ok[i]) real_.push_back(i);
    }
    if (program.classes() > 0) start_soft_labels();
  }

  void pad(const PadBatch& op) override {
    std::vector<Size> sizes(batch_.images.size(), Size(0, 0));
    if (real_.empty() && !batch_.stacked) {
      batch_.sizes = std::move(sizes);
      return;
    }
    Shape padded = real_.empty() ? *batch_.stacked : batch_.images[real_.front()].shape();
    for (const size_t i : real_) {
      const Shape& own = batch_.images[i].shape();
      if (Cut::of(padded).shape(own) != padded) {
        fail("one result is {} and another is {}; they may differ only in size",
             describe(batch_.images[real_.front()].shape()), describe(own));
      }
      sizes[i] = {own.height, own.width};
      padded.height = std::max(padded.height, own.height);
      padded.width = std::max(padded.width, own.width);
    }
    padded.height = round_up(padded.height, op.multiple);
    padded.width = round_up(padded.width, op.multiple);
    check_sides(padded);
    check_channels("fill", op.fill, padded.channels);
    std::vector<Image> results = new_stack(padded);
    for_each_real([&](size_t i, Dispatcher& dispatcher) {
      pad_image(batch_.images[i], op.fill, results[i].mutable_view(), dispatcher);
    });
    batch_.images = std::move(results);
    batch_.stacked = padded;
    if (!batch_.targets.empty() && !real_.empty()) pad_masks(padded);
    if (batch_.sizes.empty()) batch_.sizes = std::move(sizes);
  }

  [[nodiscard]] Size common_size() const override {
    return real_.empty() ? Size(1, 1) : Size(shape().height, shape().width);
  }

  void mix_up(double share) override {
    if (real_.empty()) return;
    const DType dtype = shape().dtype;
    if (!is_image_type(dtype)) {
      fail("the results are {}; mix them as float32, and convert them afterwards", word(dtype));
    }
    const Shape rows{std::ssize(batch_.images), shape().bytes() / size_of(dtype), 1, dtype};
    check_sides(rows);
    std::vector<Image> results = new_stack(shape());
    const Mix mix{static_cast<float>(share), static_cast<float>(1 - share)};
    const auto pairs = [&](int threads, const auto& blend) {
      return [&, threads](Kernels::Inputs in, const MutableImageView& out) {
        parallel_for(std::ssize(real_), threads, [&](int64_t k) {
          const auto own = static_cast<int64_t>(real_[k]);
          blend(rows_of(in[0], own, 1), rows_of(in[0], static_cast<int64_t>(before(k)), 1),
                rows_of(out, own, 1));
        });
      };
    };
    const auto plainly = [&](const auto&... views) { mix.reference(views...); };
    const auto quickly = [&](const auto&... views) { mix.on_cpu(views...); };
    const auto encode = [&](Jobs& jobs, Kernels::Inputs in, const MutableImageView& out) {
      pairs(1, [&](const auto&... views) { mix.encode(jobs, views...); })(in, out);
    };
    const auto as_rows = [&](Image& first) {
      MutableImageView view(first.data(), rows);
      view.memory = first.view().memory;
      return view;
    };
    const ImageView in = as_rows(batch_.images.front());
    Dispatcher(program_.device(), threads())
        .run({pairs(1, plainly), pairs(threads(), quickly), encode}, {&in, 1},
             as_rows(results.front()));
    batch_.images = std::move(results);
    mix_labels(share);
  }

  void cut_mix(const Rect& rect) override {
    if (real_.empty() || rect.height == 0 || rect.width == 0) return;
    const Cut patch{rect};
    std::vector<Image> patches = new_stack(patch.shape(shape()));
    const auto copy = [](const ImageView& from, const MutableImageView& to, Dispatcher& by) {
      by.run(Chain(from.shape), from, to);
    };
    for_each_real([&](size_t i, Dispatcher& dispatcher) {
      copy(cut_view(batch_.images[i].view(), patch), patches[i].mutable_view(), dispatcher);
    });
    for_each_real([&](size_t i, Dispatcher& dispatcher) {
      copy(patches[before(std::ranges::lower_bound(real_, i) - real_.begin())],
           cut_view(batch_.images[i].mutable_view(), patch), dispatcher);
    });
    mix_labels(1 - static_cast<double>(rect.height * rect.width) /
                       static_cast<double>(shape().height * shape().width));
  }

 private:
  [[nodiscard]] int threads() const { return program_.options().threads; }
  /// The result that the `k`th real one is mixed with.
  [[nodiscard]] size_t before(int64_t k) const {
    return real_[(k + real_.size() - 1) % real_.size()];
  }

  [[nodiscard]] const Shape& shape() const {
    if (!batch_.stacked) fail("the results differ in shape; resize or crop them to one size first");
    return *batch_.stacked;
  }

  /// The marked slots are zeros.
  [[nodiscard]] std::vector<Image> new_stack(const Shape& each) const {
    const Stack stack(each, batch_.ok.size(), program_.device());
    std::vector<Image> slots;
    for (size_t i = 0; i < batch_.ok.size(); ++i) {
      slots.push_back(stack.slot(i));
      if (!batch_.ok[i]) clear_bytes(slots.back().mutable_view(), each.bytes());
    }
    return slots;
  }

  void for_each_real(FunctionRef<void(size_t, Dispatcher&)> work) const {
    Dispatcher dispatcher(program_.device(), threads(), std::ssize(real_));
    parallel_for(std::ssize(real_), threads(), [&](int64_t k) { work(real_[k], dispatcher); });
    dispatcher.finish();
  }

  /// A tensor's planes are padded one by one, which spares interleaving them.
  static void pad_image(const ImageView& in, const PerChannel& fill, const MutableImageView& out,
                        Dispatcher& dispatcher) {
    const int together = in.shape.layout == Layout::kChw ? 1 : in.shape.channels;
    for (int first = 0; first < in.shape.channels; first += together) {
      const ImageView part = channels_in(in, first, together);
      Chain chain(interleaved(part.shape));
      Pad{0,
          out.shape.height - in.shape.height,
          0,
          out.shape.width - in.shape.width,
          Border::kConstant,
          together == 1 ? PerChannel(fill[first]) : fill}
          .lower(chain);
      dispatcher.run(std::move(chain), part, channels_in(out, first, together));
    }
  }

  void pad_masks(const Shape& padded) {
    const Cut canvas = Cut::of(padded);
    const Shape common = canvas.shape(batch_.targets[real_.front()].masks.shape());
    const bool stacks = common.layout != Layout::kChw && std::ranges::all_of(real_, [&](size_t i) {
                          const Image& masks = batch_.targets[i].masks;
                          return !masks.empty() && canvas.shape(masks.shape()) == common;
                        });
    std::vector<Image> results = stacks ? new_stack(common) : std::vector<Image>(batch_.ok.size());
    const Targets none;
    for_each_real([&](size_t i, Dispatcher& dispatcher) {
      const Image& masks = batch_.targets[i].masks;
      if (masks.shape().height == 0) return;
      TargetTracker tracker(none, {masks.shape().height, masks.shape().width});
      tracker.set_mask_options(mask_options_[i]);
      tracker.pad(canvas.rect, Border::kConstant, 0);
      move_masks(tracker, masks, nullptr, dispatcher, [&](const Shape& own) {
        if (!stacks) {
          results[i] = own.channels > 0 ? new_image(own, program_.device()) : Image(nullptr, own);
        }
        return results[i].mutable_view();
      });
    });
    for (size_t i = 0; i < results.size(); ++i) batch_.targets[i].masks = std::move(results[i]);
    batch_.stacked_masks = stacks ? std::optional(common) : std::nullopt;
  }

  [[nodiscard]] std::span<float> soft_label(Image& labels, size_t i) const {
    const auto classes = static_cast<size_t>(program_.classes());
    return {reinterpret_cast<float*>(labels.data()) + i * classes, classes};
  }

  [[nodiscard]] Image no_labels() const {
    const Shape shape{std::ssize(batch_.ok), program_.classes(), 1, DType::kFloat32, Layout::kHw};
    if (shape.height == 0) return {nullptr, shape};
    Image labels(shape);
    clear_bytes(labels.mutable_view(), shape.bytes());
    return labels;
  }

  void start_soft_labels() {
    batch_.soft_labels = no_labels();
    if (!batch_.labels) return;
    for (const size_t i : real_) soft_label(batch_.soft_labels, i)[(*batch_.labels)[i]] = 1;
  }

  void mix_labels(double share) {
    Image mixed = no_labels();
    const Mix mix{static_cast<float>(share), static_cast<float>(1 - share)};
    const auto row = [](Image& labels, size_t i) {
      return rows_of(labels.mutable_view(), static_cast<int64_t>(i), 1);
    };
    for (int64_t k = 0; k < std::ssize(real_); ++k) {
      mix.reference(row(batch_.soft_labels, real_[k]), row(batch_.soft_labels, before(k)),
                    row(mixed, real_[k]));
    }
    batch_.soft_labels = std::move(mixed);
  }

  const Program& program_;
  std::span<const MaskOptions> mask_options_;
  Batch& batch_;
  std::vector<size_t> real_;
};

}  // namespace

void check_for_batch_steps(const Program& program, const BatchOptions& options, size_t sources) {
  if (program.classes() == 0) return;
  if (!options.targets.empty()) fail("mix_up and cut_mix cannot mix masks, boxes or keypoints");
  if (options.labels.size() != sources) {
    fail("mix_up and cut_mix need a label for each source, which is its class as a whole number");
  }
}

void run_batch_steps(const Program& program, const RandomKey& key,
                     std::span<const MaskOptions> mask_options, Batch& batch) {
  Editor editor(program, mask_options, batch);
  Chain chain({}, key);
  chain.set_batch(editor);
  // No sample's steps draw from this branch.
  chain.in_branch(UINT64_MAX, 0, [&] {
    for (const Step& step : program.batch_steps()) lower(step, chain);
  });
}

}  // namespace pixlane::detail
