#include "conformance.h"

#include "core/fail.h"
#include "core/views.h"
#include "devices.h"
#include "exec/strips.h"
#include "exec/whole.h"
#include "ops/registry.h"
#include "pipeline/call.h"
#include "pipeline/dispatcher.h"
#include "pipeline/planner.h"

namespace pixlane::test {

using namespace detail;

namespace {

/// Where a device finds `image`: on the host, or else in a copy of its memory, gaps and all.
class Placed {
 public:
  Placed(const GuardedImage& image, Device& device, Dice& dice)
      : image_(image), view_(image.view()) {
    if (!is_native(view_) || dice.one_in(3)) return;
    copy_ = copy_to(&device, image.storage());
    view_.data = copy_.data() + (view_.data - image.storage().data);
    view_.memory = copy_.view().memory;
  }
  [[nodiscard]] const MutableImageView& view() const { return view_; }
  void fetch() const {
    if (!copy_.empty()) move_pixels(copy_, image_.storage());
  }

 private:
  const GuardedImage& image_;
  MutableImageView view_;
  Image copy_;
};

/// Returns false if the device rightly refuses the work.
bool run(Device* device, Chain chain, const GuardedImage& in, const GuardedImage& out, Dice& dice) {
  if (device == nullptr) {
    const IsaScope scope(std::get<Isa>(Conformance::GetParam()));
    const Input input = ImageView(in.view());
    run_strips(plan_fused(std::move(chain), input, out.view()), input, out.view(),
               dice.pick({1, 1, 2, 5}), dice.pick({0, 1, 3, 16}));
    return true;
  }
  const Placed from(in, *device, dice);
  const Placed to(out, *device, dice);
  try {
    Dispatcher dispatcher(device, 1);
    dispatcher.run(std::move(chain), from.view(), to.view());
    dispatcher.finish();
  } catch (const UnsuitedSample&) {
    EXPECT_TRUE(!device->has_doubles() ||
                (!device->info().exact_floats &&
                 (in.view().shape.dtype != DType::kUint8 || in.view().shape.channels > 1)));
    return false;
  }
  to.fetch();
  return true;
}

/// The second or fourth channel is alpha, as it is to a new `Chain`.
ImageView with_usual_alpha(ImageView image) {
  image.alpha = Channels::usual(image.shape.channels).has_alpha;
  return image;
}

bool takes_everything(const Device* device) {
  return device != nullptr && device->info().exact_floats && device->has_doubles();
}

}  // namespace

void Conformance::SetUp() {
  if (const auto* backend = std::get_if<std::string>(&GetParam())) {
    const Present present = devices_of(*backend);
    if (present.devices.empty()) GTEST_SKIP() << present.reason;
    devices = present.devices;
  } else if (std::ranges::count(available_isas(), std::get<Isa>(GetParam())) == 0) {
    GTEST_SKIP() << "this processor or build lacks " << name_of(std::get<Isa>(GetParam()));
  }
}

bool Conformance::is_slow() const { return std::ranges::all_of(devices, is_simulated); }

void Conformance::compare(const Image& pixels, uint64_t seed, const Build& build) const {
  const auto make_chain = [&] {
    Dice dice(seed);
    Chain chain(pixels.shape(), {.seed = seed});
    build(dice, chain);
    return chain;
  };
  Image expected(make_chain().shape());
  run_whole(plan_unfused(make_chain()), pixels.view(), expected.mutable_view());

  for (Device* device : devices) {
    Dice dice(~seed);
    const GuardedImage in(pixels.shape(), dice);
    const GuardedImage out(expected.shape(), dice);
    copy(pixels, in.view());
    if (!run(device, make_chain(), in, out, dice)) continue;
    ASSERT_TRUE(same_pixels(out.view(), expected))
        << name_of(device) << ", seed " << seed << ", " << describe(pixels.shape());
    ASSERT_TRUE(out.only_pixels_changed()) << name_of(device) << ", seed " << seed;
  }
}

void Conformance::compare_many(int cases, const std::function<Shape(Dice&)>& shape,
                               const Build& build) const {
  if (is_slow()) cases /= 3;
  for (int seed = 0; seed < cases && !HasFailure(); ++seed) {
    Dice dice(seed + 1'000'000);
    compare(noise(shape(dice), dice), seed, build);
  }
}

void Conformance::compare_many(int cases, const Build& build) const {
  compare_many(cases, [](Dice& dice) { return dice.shape(); }, build);
}

void Conformance::compare_steps(const Image& pixels, const std::vector<Step>& steps,
                                Dice& dice) const {
  for (Device* device : devices) {
    if (!takes_everything(device)) continue;
    device->use_exact_blocks();
    const Image there = copy_to(device, pixels);
    const Image result = Call{steps, with_usual_alpha(there), device}.run(device);
    EXPECT_TRUE(same_pixels(copy_to(nullptr, result),
                            Pipeline(steps, {.seed = 0})(with_usual_alpha(pixels))));
  }
  compare(pixels, dice.between(0, 9999), [&](Dice& /*dice*/, Chain& chain) {
    for (const Step& step : steps) lower(step, chain);
  });
}

void Conformance::expect_loaded(const Families& families) const {
  for (Device* device : devices) {
    if (!takes_everything(device)) continue;
    for (const Variant& variant : variants_of(families)) {
      EXPECT_TRUE(device->programs().has_loaded(variant)) << variant.name() << " was not run";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Conformance,
                         testing::ValuesIn(std::vector<Target>{Isa::kPortable, Isa::kNeon,
                                                               Isa::kSse4, Isa::kAvx2, Isa::kAvx512,
                                                               Isa::kAvx512Vbmi, "opencl", "cuda"}),
                         [](const auto& each) {
                           const auto* isa = std::get_if<Isa>(&each.param);
                           return isa ? std::string(name_of(*isa))
                                      : std::get<std::string>(each.param);
                         });

}  // namespace pixlane::test
