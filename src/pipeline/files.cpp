// Reading files and their headers. `image_writer.cpp` writes them.
#include "pixlane/files.h"

#include "core/fail.h"
#include "ops/registry.h"
#include "pipeline/call.h"
#include "pipeline/sample_driver.h"

namespace pixlane {

using namespace detail;

namespace {

SampleSource file_source(const Source& source) {
  if (std::holds_alternative<ImageView>(source)) {
    fail("the source must be a path or encoded bytes, not an image");
  }
  return sample_source(source);
}

}  // namespace

class detail::PageSource {
 public:
  PageSource(SampleSource source, const Decode& options)
      : source_(std::move(source)), step_(options) {
    count_ = open_file(source_, Reading({&step_, 1}), nullptr, file_).pages();
  }

  [[nodiscard]] int64_t count() const { return count_; }

  std::optional<Image> next() try {
    if (!file_ || taken_ == count_) return std::nullopt;
    file_->turn_to(taken_++);
    Image page;
    SampleDriver({&step_, 1}, {})
        .run({.source = source_, .opened = &*file_},
             [&](const ResultInfo& /*result*/) { return Placement{&page}; });
    return page;
  } catch (...) {
    rethrow_for(source_, taken_ - 1);
  }

 private:
  SampleSource source_;
  Step step_;
  std::optional<ImageFile> file_;
  int64_t count_ = 0;
  int64_t taken_ = 0;
};

int64_t PageReader::size() const { return pages_->count(); }

std::optional<Image> PageReader::next() { return pages_->next(); }

Image read(const Source& source, const Decode& options) { return run_step(options, source, ""); }

void read(const Source& source, const Decode& options, const MutableImageView& out) {
  run_step(options, source, "", out);
}

PageReader read_pages(const Source& source, const Decode& options) {
  check(options);
  if (options.page) fail("read_pages takes no page, as it reads them all");
  const SampleSource file = file_source(source);
  try {
    return PageReader(std::make_shared<PageSource>(file, options));
  } catch (...) {
    rethrow_for(file);
  }
}

Image thumbnail(const Source& source, const Thumbnail& options, std::string_view device) {
  return run_step(options, source, device);
}

void thumbnail(const Source& source, const Thumbnail& options, const MutableImageView& out,
               std::string_view device) {
  run_step(options, source, device, out);
}

FileInfo info(const Source& source) { return describe_file(file_source(source)); }

}  // namespace pixlane
