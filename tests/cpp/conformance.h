// Every instruction set and every device, fused, against the unfused scalar references.
//
// Each list of kernels has a test called EveryKernelOf..., which is small enough for Oclgrind and
// compute-sanitizer, and ends with `expect_loaded`. A new kernel fails it until it has a step
// there.
#pragma once

#include <functional>
#include <variant>

#include "ops/chain.h"
#include "stages/kernels.h"
#include "support.h"

namespace pixlane::detail {
class Device;
}

namespace pixlane::test {

/// An instruction set, or the name of a back end for all of its devices.
using Target = std::variant<detail::Isa, std::string>;

class Conformance : public testing::TestWithParam<Target> {
 protected:
  using Build = std::function<void(Dice&, detail::Chain&)>;

  void SetUp() override;

  /// Builds the same chain twice from `seed`, and compares the two ways of running it.
  void compare(const Image& pixels, uint64_t seed, const Build& build) const;
  /// On noise. Simulated devices get a third of the cases.
  void compare_many(int cases, const std::function<Shape(Dice&)>& shape, const Build& build) const;
  void compare_many(int cases, const Build& build) const;
  /// As `compare`, and again with device memory that ends where the images do.
  void compare_steps(const Image& pixels, const std::vector<Step>& steps, Dice& dice) const;
  /// That every variant of these has been run on the devices.
  void expect_loaded(const detail::Families& families) const;

  /// Whether all the devices are simulated. A test may then leave out cases, for the sake of time.
  [[nodiscard]] bool is_slow() const;

  /// One null for the CPU.
  std::vector<detail::Device*> devices{nullptr};
};

}  // namespace pixlane::test
