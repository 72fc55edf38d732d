// Jobs, and what they rest on, through the C++ interface.
#include <fstream>

#include "core/json.h"
#include "support.h"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::Field;

TEST(Jobs, RunAndCheckReportWhatTheyDid) {
  const TemporaryFolder folder;
  const std::filesystem::path good = folder / "a.png";
  const std::filesystem::path bad = folder / "b.png";
  write(good, image_of({1, 2, 1}, {1, 2}));
  std::ofstream(bad) << "text";

  Progress last;
  const RunReport report =
      run(Pipeline({Flip{}}), {good, bad}, folder / "out/",
          {.on_error = OnError::kSkip, .job = {.on_progress = [&](Progress now) { last = now; }}});
  EXPECT_EQ(report.done, 1);
  EXPECT_THAT(report.errors, ElementsAre(Field(&RunFailure::key, bad.native())));
  EXPECT_EQ(std::tuple(last.taken, last.failed, last.total), std::tuple(2, 1, 2));
  EXPECT_THAT(bytes_of(read(folder / "out/a.png", {Mode::kNative})), ElementsAre(2, 1));
  EXPECT_THAT([&] { run(Pipeline({Flip{}}), {good, bad}, folder / "x.npy"); },
              throws<DecodeError>("on_error=\"skip\" would go on"));

  EXPECT_THAT(check({good, bad}).findings,
              ElementsAre(Field(&Finding::kind, Finding::Kind::kDamaged)));
}

TEST(Pipelines, WithoutASeedDrawOne) {
  EXPECT_NE(Pipeline({Flip{}}).seed(), Pipeline({Flip{}}).seed());
  EXPECT_EQ(Pipeline({Flip{}}, {.seed = 7}).seed(), 7);
}

TEST(Json, WhatIsWrittenIsReadBack) {
  using detail::Value;
  const Value value = Value::Object{
      {"numbers", Value::List{INT64_MIN, UINT64_MAX, 1.0, 0.1, 1e300}},
      {"\"\\\n", Value::List{true, Value(), "\u00e9\u2028\U0001F600", Value::Object()}}};
  EXPECT_EQ(detail::parse_json(detail::to_json(value)), value);
  EXPECT_EQ(detail::to_json(Value::List{"\xFF\xC0\x80\xED\xA0\x80", NAN}),
            R"(["\udcff\udcc0\udc80\udced\udca0\udc80", null])");
}

}  // namespace
}  // namespace pixlane::test
