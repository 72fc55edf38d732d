// `DeviceKernel`, and `zeros`.
#include <algorithm>
#include <chrono>

#include "core/clock.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "core/text.h"
#include "core/views.h"
#include "device/binding.h"
#include "device/registry.h"
#include "device/transfer.h"
#include "pixlane/kernel.h"

namespace pixlane {

using namespace detail;

namespace {

/// CUDA's limit.
constexpr int64_t kMostUserGroups = INT32_MAX;

/// What CUDA refuses, OpenCL C only warns of. And CUDA would list the dialect's unused functions.
constexpr const char* kDiagnostics = R"(#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#pragma clang diagnostic error "-Wincompatible-pointer-types"
#pragma clang diagnostic error "-Wint-conversion"
#pragma clang diagnostic error "-Wreturn-type"
#else
#pragma nv_diag_suppress 177
#endif
)";

/// As `#line` can take it, and as compilers give it back.
std::string plain_name(std::string file) {
  std::ranges::replace_if(
      file, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '_');
  return file;
}

std::string whole_source(std::string_view source, const KernelOptions& options) {
  std::string text = kDiagnostics + dialect_source() + "#line 1 \"defines\"\n";
  for (const auto& [name, value] : options.defines) {
    if (!is_identifier(name)) fail("defines has the name {}, which no macro can have", quote(name));
    if (value.find_first_of("\r\n") != std::string::npos) {
      fail("the define {} must be one line", name);
    }
    text += fmt::format("#define {} {}\n", name, value);
  }
  return fmt::format("{}#line 1 \"{}\"\n{}\n", text, plain_name(options.file), source);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// "line 3: its text", for the first error that is in the user's source; or "". Compilers write the
/// place as file:3:14 or file(3).
std::string first_fault(std::string_view log, std::string_view source, const std::string& file) {
  while (!log.empty()) {
    const std::string_view entry = take_line(log);
    const size_t at = std::min(entry.find(file + ':'), entry.find(file + '('));
    if (at == std::string_view::npos || entry.find("error") == std::string_view::npos) continue;
    const std::string_view place = entry.substr(at + file.size() + 1);
    const auto number = parse_whole_text<int>(place.substr(0, place.find_first_of(":)")));
    if (!number) continue;
    for (int line = 1; line < *number && !source.empty(); ++line) take_line(source);
    return fmt::format("line {}: {}\n", *number, trim(take_line(source)).substr(0, 200));
  }
  return "";
}

}  // namespace

Image zeros(const Shape& shape, std::string_view device) {
  if (shape.height < 1 || shape.width < 1 || shape.channels < 1) {
    fail("zeros: the shape is {}; it must have values", axes_tuple(shape));
  }
  Image array = new_image(shape, find_device(device));
  clear_bytes(array.mutable_view(), shape.bytes());
  return array;
}

struct DeviceKernel::Compiled {
  Device& device;
  std::string name;
  int group_size;
  std::vector<KernelParameter> parameters;
  Kernel kernel;

  /// Calls `enqueue` with what launches it once.
  template <class Enqueue>
  void submit(int64_t threads, std::span<const KernelArgument> arguments,
              const Enqueue& enqueue) const {
    try {
      if (threads < 0) fail("threads is {}; it must be 0 or more", threads);
      if (threads > kMostUserGroups * group_size) {
        fail<LimitError>("threads is {}; the limit is {}", threads, kMostUserGroups * group_size);
      }
      const Binding binding(device, parameters, arguments);
      const auto groups = divide_up<int64_t>(threads, group_size);
      device.compute(binding.used(), [&](Driver& driver) {
        enqueue(driver, [&] {
          if (groups > 0) binding.launch(driver, kernel, groups, group_size);
        });
      });
    } catch (const Error&) {
      rethrow_about(name);
    }
  }
};

DeviceKernel::DeviceKernel(std::string_view source, std::string_view name, std::string_view device,
                           const KernelOptions& options) {
  Device* const found = find_device(device);
  if (found == nullptr) {
    fail("a kernel needs a CUDA or OpenCL device, not the cpu; PoCL is OpenCL for processors");
  }
  if (options.group_size < 1 || options.group_size > found->info().max_group_size) {
    fail("group_size is {}; on {} it must be from 1 to {}", options.group_size, name_of(found),
         found->info().max_group_size);
  }
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  try {
    if (std::ssize(source) > kMostSourceBytes) {
      fail<LimitError>("it is larger than the limit of 4 MiB");
    }
    if (source.find('\0') != std::string_view::npos) fail("it has a zero byte, so it is not text");
    const std::string entry(name);
    auto parameters = parameters_of(source, name, options.defines);
    compiled_ = std::make_shared<Compiled>(Compiled{
        *found, entry, options.group_size, std::move(parameters),
        found->programs().kernel(entry, whole_source(source, options), options.group_size)});
  } catch (const CompileError& error) {
    fail("{}: {}{}", options.file, first_fault(error.what(), source, plain_name(options.file)),
         trim(error.what()));
  } catch (const Error&) {
    rethrow_from(options.file);
  }
}

void DeviceKernel::launch(int64_t threads, const std::vector<KernelArgument>& arguments) const {
  compiled_->submit(threads, arguments, [](Driver& /*driver*/, const auto& once) { once(); });
}

double DeviceKernel::time(int64_t threads, const std::vector<KernelArgument>& arguments,
                          int repeats) const {
  if (repeats < 1 || repeats > 10'000) fail("repeats is {}; it must be from 1 to 10000", repeats);
  Device& device = compiled_->device;
  device.synchronize();
  const auto start = std::chrono::steady_clock::now();
  Event before;
  Event after;
  compiled_->submit(threads, arguments, [&](Driver& driver, const auto& once) {
    before = driver.record(Stream::kCompute, true);
    for (int i = 0; i < repeats; ++i) once();
    after = driver.record(Stream::kCompute, true);
  });
  device.wait(after);
  const double on_host = detail::seconds_since(start);
  return device.seconds_between(before, after).value_or(on_host) / repeats;
}

std::string_view DeviceKernel::device() const { return name_of(&compiled_->device); }

}  // namespace pixlane
