#include "pipeline/prepare.h"

#include "core/fail.h"
#include "ops/bands.h"
#include "ops/registry.h"

namespace pixlane::detail {
namespace {

/// Far more than any disk holds, and few enough that no size overflows.
constexpr int64_t kMostStreamedPixels = int64_t{1} << 44;

int bits_of(Chain& chain) {
  const DType dtype = chain.shape().dtype;
  return static_cast<int>(dtype == DType::kUint16 ? std::bit_width(chain.channels().white)
                                                  : 8 * size_of(dtype));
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

std::string ResultInfo::depth() const {
  if (shape.dtype != DType::kUint16 || white == UINT16_MAX) return std::string(word(shape.dtype));
  return fmt::format("uint16 up to {}", white);
}

PreparedSample::PreparedSample(std::span<const Step> steps, const Task& task, const Budget* budget)
    : reading_(steps, task.format, task.auto_is_rgb) {
  if (const auto* image = std::get_if<ImageView>(&task.source)) {
    check_image(*image);
    input_ = *image;
    chain_ = Chain(image->shape, task.key);
    chain_.channels() = channels_in_memory(*image);
    reading_.lower_image(chain_);
  } else if (const auto* cached = std::get_if<CachedPixels>(&task.source)) {
    input_ = cached->pixels;
    chain_ = Chain(cached->pixels.shape, task.key);
  } else {
    open(task, budget);
    if (!file_->is_open()) return;  // NOLINT(bugprone-unchecked-optional-access): `open` sets it.
  }
  result_.input_bits = bits_of(chain_);
  for (const Step& step : task.stops_after_reading ? steps.first(0) : steps) {
    chain_.set_origin(operator_of(step).name);
    lower(step, chain_);
  }
  result_.shape = chain_.shape();
  result_.transform = chain_.transform();
  result_.white = chain_.channels().white;
  result_.metadata.channels = Channels::usual(result_.shape.channels);
  if (task.format == &kTiff && file_) result_.metadata = kept_metadata();
}

void PreparedSample::open(const Task& task, const Budget* budget) {
  DecoderOptions options = reading_.decoder_options();
  if (budget != nullptr) {
    options.frugal = true;
    options.max_pixels = kMostStreamedPixels;
  }
  const auto* stored = std::get_if<StoredFile>(&task.source);
  const ImageFile& file =
      stored != nullptr
          ? file_.emplace(*stored, options, budget != nullptr ? budget->spare() : INT64_MAX)
          : file_.emplace(std::get<ByteSpan>(task.source), options);
  if (!file.is_open()) return;
  Decoder& decoder = file.decoder();
  check_declared_size(decoder.shape(), options.max_pixels);
  if (reading_.is_verbatim()) decoder.keep_premultiplied();
  input_ = &decoder;
  chain_ = Chain(decoder.shape(), task.key);
  chain_.set_origin(kOrientation);
  reading_.lower_file(decoder, chain_);
}

std::unique_ptr<Decoder> PreparedSample::reopen() const {
  std::unique_ptr<Decoder> decoder = file()->reopen();
  if (reading_.is_verbatim()) decoder->keep_premultiplied();
  return decoder;
}

Metadata PreparedSample::kept_metadata() const {
  const Decoder& decoder = file()->decoder();
  Metadata kept = decoder.metadata();
  kept.channels = Channels::usual(result_.shape.channels);
  // The two resolutions turn with the picture.
  const Matrix& moved = result_.transform;
  const bool steps_turn = std::abs(moved[1] * moved[3]) > std::abs(moved[0] * moved[4]);
  const bool reading_turns =
      decode().orient && Cut::upright({}, decoder.info().orientation).transpose;
  if (steps_turn != reading_turns) std::swap(kept.resolution[0], kept.resolution[1]);
  // A profile is for gray or for RGB, and its header says which.
  constexpr size_t kColourSpaceAt = 16;
  const std::string_view profile = as_text(kept.profile);
  const std::string_view colours = result_.shape.channels < 3 ? "GRAY" : "RGB ";
  if (!profile.substr(std::min(kColourSpaceAt, profile.size())).starts_with(colours)) {
    kept.profile = {};
  }
  return kept;
}

}  // namespace pixlane::detail
