// Passes over an image that is never held: the same bytes, and no more rows than were declared.
#include <atomic>

#include "codecs/tiff/writer.h"
#include "core/budget.h"
#include "exec/passes.h"
#include "ops/registry.h"
#include "pipeline/planner.h"
#include "stages/copy/copy.h"
#include "stages/window.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

constexpr int64_t kMebibyte = int64_t{1} << 20;

struct Reads {
  std::atomic<int64_t> rows{0};
  std::atomic<int64_t> longest{0};
  std::atomic<int> streams{0};
};

class Stream final : public RowStream {
 public:
  Stream(const ImageView& image, Reads& reads) : image_(image), reads_(reads) { ++reads.streams; }
  [[nodiscard]] Shape shape() const override { return image_.shape; }
  Rect start(const Rect& needed) override {
    top_ = needed.top;
    return {needed.top, 0, needed.height, image_.shape.width};
  }
  void read(int64_t top, const MutableImageView& out) override {
    EXPECT_GE(top, next_) << "it went back";
    next_ = top + out.shape.height;
    copy_pixels(rows_of(image_, top_ + top, out.shape.height), out);
    reads_.rows += out.shape.height;
    if (out.shape.height > reads_.longest) reads_.longest = out.shape.height;
  }
  void finish() override {}

 private:
  ImageView image_;
  Reads& reads_;
  int64_t top_ = 0;
  int64_t next_ = 0;
};

class Sink final : public RowSink {
 public:
  explicit Sink(const Shape& shape) : image(shape) {}
  [[nodiscard]] int64_t strip_rows() const override { return 3; }
  [[nodiscard]] int64_t working_bytes(int64_t /*rows*/) const override { return 0; }
  void write(int64_t top, const MutableImageView& band) override {
    EXPECT_EQ(top % 3, 0);
    copy_pixels(band, rows_of(image.mutable_view(), top, band.shape.height));
  }

  Image image;
};

/// Mixes the first and the last row of each window.
class Reach final : public WindowStage {
 public:
  using WindowStage::WindowStage;
  void reference(const ImageView& /*in*/, const MutableImageView& /*out*/) const override {}
  void encode(Jobs& /*jobs*/, const DeviceViews& /*views*/) const override {}
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& /*workspace*/) const override {
    const Rows rows = rows_for(in, top, out.shape.height);
    for (int64_t y = 0; y < out.shape.height; ++y) {
      const std::byte* above = rows[top + y];
      const std::byte* below = rows[top + y + window().height - 1];
      for (int64_t i = 0; i < out.shape.row_bytes(); ++i) out.at(y)[i] = above[i] ^ below[i];
    }
  }
};

/// `extra` is the memory beyond the least.
Image streamed(Chain chain, const Image& image, int64_t extra, int threads, Reads& reads) {
  const Shape result = chain.shape();
  Plan plan = plan_fused(std::move(chain), static_cast<RowStream*>(nullptr), {nullptr, result});
  const Shape source = Cut{plan.source}.shape(image.shape());
  plan.stages.insert(plan.stages.begin(), std::make_unique<CopyStage>(source, Cut::of(source)));
  Sink sink(result);
  const Passes passes(plan, {image.shape(), [&] { return std::make_unique<Stream>(image, reads); }},
                      result, &sink);
  EXPECT_TRUE(passes.run(passes.least_bytes() + extra, threads).empty());
  return sink.image;
}

Chain chain_for(const std::vector<Step>& steps, const Image& image) {
  Chain chain(image.shape());
  for (const Step& step : steps) lower(step, chain);
  return chain;
}

Step any_step(Dice& dice) {
  switch (dice.between(0, 15)) {
    case 14:
      return Erode{{dice.side(120), 2},
                   dice.pick({ElementShape::kRectangle, ElementShape::kCross})};
    case 15: return dice.one_in(2) ? Threshold{} : Threshold{ThresholdMethod::kSauvola, 31};
    case 7: return GaussianBlur{{static_cast<double>(dice.between(1, 5)), 0.5}};
    case 8: return BoxBlur{{dice.side(200), 3}};
    case 9: return Median{{2 * dice.between(1, 6) + 1, 3}};
    case 10: return Equalize{};
    case 13: return Lbp{6, static_cast<double>(dice.side(70)), {}, Compat::kSkimage};
    case 11: return Clahe{};
    case 12: return LocalEnhance{2 * dice.between(1, 20) + 1, 2, {0, 1}, {0, 1}};
    case 0: return Resize{{dice.side(900), dice.side(900)}, Filter::kBicubic};
    case 1: return Resize{{dice.side(900), dice.side(900)}, Filter::kBilinear, Compat::kOpencv};
    case 2: return AdjustContrast{1.4};
    case 3: return CenterCrop{{dice.side(900), dice.side(900)}};
    case 4: return Flip{dice.one_in(4) ? Direction::kVertical : Direction::kHorizontal};
    default:
      return Pad{dice.side(), dice.side(), 2, 3,
                 dice.pick({Border::kConstant, Border::kReplicate, Border::kReflect})};
  }
}

TEST(Passes, GiveTheReferencesBytesWithAnyMemoryAndThreads) {
  Dice dice(5);
  for (int round = 0; round < 60; ++round) {
    SCOPED_TRACE(round);
    const Shape shape{dice.between(300, 900), dice.between(300, 900), dice.pick({1, 3, 1, 3, 6}),
                      dice.pick({DType::kUint8, DType::kUint16})};
    const Image image = noise(shape, dice);
    std::vector<Step> steps{any_step(dice), any_step(dice), any_step(dice)};
    for (Step& step : steps) {
      const bool needs_gray = step.get_if<Lbp>() != nullptr || step.get_if<Threshold>() != nullptr;
      if (shape.channels > 3 && needs_gray) step = Rotate{20};
    }
    Reads reads;
    const Image result = streamed(chain_for(steps, image), image, dice.pick({0, 1, 30}) * kMebibyte,
                                  static_cast<int>(dice.between(1, 4)), reads);
    ASSERT_TRUE(same_pixels(result, oracle(Pipeline(steps, {.seed = 0}), image.view())));
  }
}

TEST(Passes, WindowsReachAcrossBandsAndThreads) {
  Dice dice(6);
  const Image image = noise({700, 3000, 1}, dice);
  const auto with = [&](int64_t extra, int threads, Reads& reads) {
    Chain chain(image.shape());
    chain.add<Reach>(chain.shape(), Size(41, 1), Border::kReplicate);
    return streamed(std::move(chain), image, extra, threads, reads);
  };
  Image expected(image.shape());
  for (int64_t y = 0; y < 700; ++y) {
    for (int64_t x = 0; x < 3000; ++x) {
      *expected.mutable_view().at(y, x) = *image.view().at(std::max<int64_t>(y - 20, 0), x) ^
                                          *image.view().at(std::min<int64_t>(y + 20, 699), x);
    }
  }
  Reads alone;
  EXPECT_TRUE(same_pixels(with(0, 3, alone), expected));
  EXPECT_EQ(alone.streams, 1);
  EXPECT_EQ(alone.rows, 700);
  Reads together;
  EXPECT_TRUE(same_pixels(with(2 * kMebibyte, 3, together), expected));
}

TEST(Passes, EachSurveyTakesAPassUnlessItsInputFits) {
  Dice dice(7);
  const Image image = noise({2000, 1000, 1}, dice);
  const std::vector<Step> steps{AdjustContrast{1.2}, AdjustContrast{0.7}};
  for (const auto& [extra, passes] : {std::pair{0, 3}, std::pair{16, 1}}) {
    Reads reads;
    streamed(chain_for(steps, image), image, extra * kMebibyte, 1, reads);
    EXPECT_EQ(reads.rows, passes * 2000);
  }
}

TEST(Passes, StrongShrinkingAsksForFewRows) {
  Dice dice(8);
  const std::vector<std::pair<DType, Resize>> cases{
      {DType::kUint8, {{3, 4000}, Filter::kLanczos}},
      {DType::kUint8, {{1, 4000}, Filter::kBilinear, Compat::kTorchvisionTensor}},
      {DType::kUint8, {{2, 2000}, Filter::kArea, Compat::kOpencv}},
      {DType::kUint8, {{4, 50}, Filter::kBilinear, Compat::kOpencv}},
      {DType::kUint16, {{7, 3900}, Filter::kBicubic}}};
  for (const auto& [dtype, resize] : cases) {
    const Image image = noise({4400, 4000, 1, dtype}, dice);
    const Image expected = oracle(Pipeline({resize}), image.view());
    Reads reads;
    EXPECT_TRUE(same_pixels(streamed(chain_for({resize}, image), image, 0, 1, reads), expected));
    // Where rows are skipped, a run of 8 MiB is allowed.
    const bool skips = resize.compat == Compat::kOpencv && resize.filter == Filter::kBilinear;
    EXPECT_LE(reads.longest, skips ? 2100 : 8);
    EXPECT_TRUE(same_pixels(Pipeline({resize}, {.threads = 2})(image.view()), expected));
  }
}

TEST(TiffWriter, TurnsToBigTiffWhenTheFileMayPassFourGigabytes) {
  const auto version = [](int64_t height) {
    std::string header;
    TiffWriter writer({}, [&](int64_t offset, ByteSpan bytes) {
      if (offset == 0) header = as_text(bytes);
    });
    writer.start_page({height, 100'000, 1}, {});
    writer.finish();
    return header.substr(0, 3);
  };
  EXPECT_EQ(version(40'000), "II*");
  EXPECT_EQ(version(40'001), "II+");
}

TEST(Budget, TheSizeThatItAsksForIsEnough) {
  for (const int threads : {1, 2, 64}) {
    for (int64_t work = 1; work < kMebibyte << 14; work = work * 3 + 1) {
      const int64_t needed = Budget(1, threads).needed_for(work);
      EXPECT_GE(Budget(needed, threads).spare(), work);
      EXPECT_LT(Budget(needed - 3 * kMebibyte, threads).spare(), work);
    }
  }
}

TEST(Budget, ReadsSizes) {
  for (const char* text : {"1536M", "1536mb", "1536 MiB", "1.5G", "1.5GiB", "1572864k"}) {
    EXPECT_EQ(parse_size(text), 1536 * kMebibyte) << text;
  }
  for (const char* text : {"", "512", "M", "-1G", "0M", "1,5G", "2Gx", "nanG", "infG", "1e30T"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace pixlane::test
