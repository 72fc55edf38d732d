#include "pipeline/prepare.h"

#include "core/fail.h"
#include "core/numbers.h"
#include "ops/registry.h"
#include "ops/tiling.h"
#include "pipeline/dispatcher.h"
#include "pipeline/meaning.h"
#include "pipeline/pixel_shape.h"
#include "pixlane/ops/nested.h"

namespace pixlane::detail {
namespace {

/// Far more than any disk holds, and few enough that no size overflows.
constexpr int64_t kMostStreamedPixels = int64_t{1} << 44;

int bits_of(Chain& chain) {
  const DType dtype = chain.shape().dtype;
  return static_cast<int>(dtype == DType::kUint16 ? std::bit_width(chain.channels().white)
                                                  : 8 * size_of(dtype));
}

void lower_each(std::span<const Step> steps, Chain& chain) {
  for (const Step& step : steps) {
    chain.set_origin(operator_of(step).name);
    lower_with_meaning(step, chain, nullptr);
  }
}

}  // namespace

void check_declared_size(const Shape& stored, int64_t max_pixels) {
  if (stored.height > max_pixels / stored.width) {
    fail<TooManyPixels>("it declares {}x{} pixels, which is more than max_pixels, {}",
                        stored.height, stored.width, max_pixels);
  }
  check_sides(stored);
}

SampleSource sample_source(const Source& source) {
  if (const auto* path = std::get_if<std::filesystem::path>(&source)) return StoredFile{*path};
  if (const auto* bytes = std::get_if<ByteSpan>(&source)) return *bytes;
  return std::get<ImageView>(source);
}

void rethrow_for(const SampleSource& source) {
  if (const auto* file = std::get_if<StoredFile>(&source)) rethrow_from(file->name.native());
  rethrow_from(std::holds_alternative<ByteSpan>(source) ? "<bytes>" : "");
}

void rethrow_for(const SampleSource& source, int64_t page) try {
  rethrow_for(source);
} catch (Error& error) {
  if (page > 0 && !error.source().empty() && dynamic_cast<FileError*>(&error) == nullptr) {
    error.reword(error.source(), fmt::format("page {}: {}", page, error.reason()));
  }
  throw;
}

FileInfo describe_file(const SampleSource& source) try {
  const auto* stored = std::get_if<StoredFile>(&source);
  ImageFile file =
      stored != nullptr ? ImageFile(*stored, {}) : ImageFile(std::get<ByteSpan>(source), {});
  FileInfo found = file.decoder().info();
  found.pages = file.pages();
  if (Cut::upright({}, found.orientation).transpose) std::swap(found.height, found.width);
  return found;
} catch (...) {
  rethrow_for(source);
}

ImageFile& open_file(const SampleSource& source, const Reading& reading, const Budget* budget,
                     std::optional<ImageFile>& file) {
  DecoderOptions options = reading.decoder_options();
  if (budget != nullptr) {
    options.frugal = true;
    options.max_pixels = kMostStreamedPixels;
  }
  const auto* stored = std::get_if<StoredFile>(&source);
  ImageFile& opened =
      stored != nullptr
          ? file.emplace(*stored, options, budget != nullptr ? budget->spare() : INT64_MAX)
          : file.emplace(std::get<ByteSpan>(source), options);
  if (opened.is_open()) opened.turn_to(reading.options().page.value_or(0));
  return opened;
}

std::string ResultInfo::depth() const {
  if (shape.dtype != DType::kUint16 || white() == UINT16_MAX) return std::string(word(shape.dtype));
  return fmt::format("uint16 up to {}", white());
}

PreparedSample::PreparedSample(std::span<const Step> steps, const Task& task, const Budget* budget)
    : reading_(steps, task.goal) {
  if (const auto* image = std::get_if<ImageView>(&task.source)) {
    check_image(*image);
    input_ = *image;
    chain_ = Chain(image->shape, task.key);
    reading_.lower_image(*image, chain_);
  } else if (const auto* cached = std::get_if<CachedPixels>(&task.source)) {
    input_ = cached->pixels;
    chain_ = Chain(cached->pixels.shape, task.key);
    chain_.channels() = cached->channels;
  } else {
    open(task, budget);
    if (!file_->is_open()) return;
  }
  result_.input_bits = bits_of(chain_);
  // A thumbnail may have been read from a smaller copy of the picture.
  original_size_ = {round_even(static_cast<double>(chain_.shape().height) / chain_.transform()[4]),
                    round_even(static_cast<double>(chain_.shape().width) / chain_.transform()[0])};
  if (task.stops_after_reading) steps = {};
  if (task.targets != nullptr) track(*task.targets, steps);
  if (reading_.calls_back()) {
    chain_.set_evaluator([this](Chain chain) {
      const Image held = chain.held_source();
      Image result(chain.shape());
      Dispatcher(nullptr, 1)
          .run(std::move(chain), held.empty() ? input_ : held.view(), result.mutable_view());
      return result;
    });
  }
  const auto fork = std::ranges::find_if(steps, [](const Step& step) {
    return step.get_if<Views>() != nullptr || step.get_if<Tiles>() != nullptr;
  });
  lower_steps({steps.begin(), fork}, task.goal);
  if (fork != steps.end()) {
    fork->get_if<Views>() != nullptr ? lower_views({fork, steps.end()})
                                     : lower_tiles({fork, steps.end()});
  }
  held_ = chain_.held_source();
  if (!held_.empty()) input_ = held_.view();
  result_ = result_of(chain_);
  if (task.goal.format != nullptr) result_.metadata = std::move(chain_.metadata());
}

ResultInfo PreparedSample::result_of(Chain& chain) const {
  return {chain.shape(),      chain.transform(), result_.input_bits,
          {chain.channels()}, views_.size(),     chain.tracker()};
}

void PreparedSample::track(const Targets& targets, std::span<const Step> steps) {
  if (ends_in_measure(steps)) fail("the result is a measure, which has no masks or boxes");
  const Size size(chain_.shape().height, chain_.shape().width);
  chain_.track(std::make_shared<TargetTracker>(targets, original_size_));
  if (original_size_ != size) chain_.tracker()->resize(size, Compat::kTorchvisionTensor);
}

void PreparedSample::lower_views(std::span<const Step> steps) {
  chain_.random();
  const Layout layout = chain_.shape().layout;
  // A function in a view needs its pixels now, before the other views have said which they need.
  if (reading_.calls_back()) chain_.restart(chain_.evaluate());
  for (const std::vector<Step>& own : held_steps(steps.front())) {
    Chain chain = chain_.continuation();
    if (reading_.calls_back()) chain.restart(chain_.held_source());
    chain.set_layout(layout);
    add_view(std::move(chain), own, steps.subspan(1));
  }
}

void PreparedSample::lower_tiles(std::span<const Step> steps) {
  const Tiling tiling =
      tiling_of(*steps.front().get_if<Tiles>(), {chain_.shape().height, chain_.shape().width});
  chain_.random();
  chain_.set_grid(tiling.grid);
  const bool needs_both =
      tiling.to_thumbnail && !tiling.thumbnail_is_of_canvas && !tiling.to_canvas.empty();
  Chain& canvas = needs_both ? canvas_.emplace(chain_.continuation()) : chain_;
  lower_each(tiling.to_canvas, canvas);
  const auto add_thumbnail = [&] {
    if (tiling.to_thumbnail) {
      add_view(chain_.continuation(), *tiling.to_thumbnail, steps.subspan(1));
    }
  };
  if (tiling.thumbnail_is_first) add_thumbnail();
  for (const Rect& tile : tiling.tiles) {
    Chain chain = canvas.continuation();
    chain.cut({tile});
    add_view(std::move(chain), {}, steps.subspan(1));
    views_.back().is_of_canvas = needs_both;
  }
  if (!tiling.thumbnail_is_first) add_thumbnail();
}

void PreparedSample::add_view(Chain chain, std::span<const Step> own, std::span<const Step> later) {
  chain.in_branch(views_.size(), 0, [&] {
    lower_each(own, chain);
    lower_each(later, chain);
  });
  ResultInfo result = result_of(chain);
  views_.push_back({std::move(chain), std::move(result)});
}

void PreparedSample::open(const Task& task, const Budget* budget) {
  file_ =
      task.opened != nullptr ? task.opened : &open_file(task.source, reading_, budget, own_file_);
  if (!file_->is_open()) return;
  reading_.adapt(*file_);
  Decoder& decoder = file_->decoder();
  check_declared_size(decoder.shape(), file_->options().max_pixels);
  if (reading_.is_verbatim()) decoder.keep_premultiplied();
  input_ = &decoder;
  chain_ = Chain(decoder.shape(), task.key);
  chain_.set_origin(kOrientation);
  reading_.lower_file(decoder, chain_);
}

void PreparedSample::lower_steps(std::span<const Step> steps, const Goal& goal) {
  const Shape start = chain_.shape();
  const bool had_alpha = chain_.channels().has_alpha;
  PixelShapeGuard pixel_shape(chain_, goal);
  for (const Step& step : steps) {
    const std::string_view name = operator_of(step).name;
    chain_.set_origin(name);
    lower_with_meaning(step, chain_, goal.format);
    pixel_shape.check_step(name);
  }
  if (goal.format == nullptr) return;
  pixel_shape.check_file();
  // Only a TIFF can say that its last channel is data. In other formats, a channel that the steps
  // were told to take for data goes back to where the input had it.
  if (had_alpha && goal.format != &kTiff && chain_.shape().channels == start.channels) {
    chain_.channels().has_alpha = true;
  }
  settle_metadata(chain_, *goal.format, effect_of(steps, start), goal.metadata);
}

std::unique_ptr<Decoder> PreparedSample::reopen() const {
  std::unique_ptr<Decoder> decoder = file_->reopen();
  if (reading_.is_verbatim()) decoder->keep_premultiplied();
  return decoder;
}

}  // namespace pixlane::detail
