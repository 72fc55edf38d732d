// Ordinary JPEG files, through our own decoder.
#pragma once

#include <optional>

#include "codecs/codec.h"
#include "codecs/jpeg/decoder.h"

namespace pixlane::detail {

/// If the data turns out to be irregular, libjpeg-turbo takes over from the row that has been
/// reached. The rows before are those that it would have given, so errors and `partial` are its
/// own.
class OrdinaryJpeg final : public Decoder {
 public:
  OrdinaryJpeg(ByteSpan bytes, jpeg::Picture picture, const DecoderOptions& options)
      : bytes_(bytes), picture_(std::move(picture)), options_(options) {}

  [[nodiscard]] FileInfo info() const override;
  [[nodiscard]] Shape shape() const override;
  [[nodiscard]] Metadata metadata() const override;
  [[nodiscard]] Holding holding(const Rect& needed) override;
  [[nodiscard]] const jpeg::Picture* ordinary_jpeg() override { return &picture_; }
  void hold_least() override { holds_least_ = true; }

  void allow_threads(int threads) override { threads_ = threads; }
  Rect start(const Rect& needed) override;
  void read(int64_t top, const MutableImageView& out) override;
  void finish() override;
  std::string examine_rest() override;

  [[nodiscard]] bool has_handed_over() const { return library_ != nullptr; }

 private:
  /// Runs `work` on our decoder. Returns false if libjpeg-turbo has taken over, now or before.
  template <class Work>
  bool try_own(const Work& work);
  void hand_over();
  void read_by_library(int64_t top, const MutableImageView& out);

  ByteSpan bytes_;
  jpeg::Picture picture_;
  DecoderOptions options_;
  int threads_ = 1;
  bool holds_least_ = false;
  Rect delivered_;
  std::optional<jpeg::RegionDecoder> own_;
  std::unique_ptr<Decoder> library_;
  Rect library_delivered_;
};

}  // namespace pixlane::detail
