#include "jobs/reporter.h"

#include "core/clock.h"
#include "core/fail.h"
#include "core/os/process.h"

namespace pixlane {
namespace detail {

std::vector<std::string> checked_arguments(const std::vector<std::filesystem::path>& inputs,
                                           const JobOptions& options) {
  if (inputs.empty()) fail<UsageError>("there are no inputs");
  const auto [index, count] = options.shard.value_or(Shard{});
  if (index < 0 || index >= count) {
    fail<UsageError>("shard is part {} of {}; there must be a part, and parts are counted from 0",
                     index, count);
  }
  return {inputs.begin(), inputs.end()};
}

std::string Reporter::spell(std::string_view options) const {
  if (options_.spell_options) return options_.spell_options(options);
  const std::string_view name = options.substr(0, options.find('='));
  const bool is_of_decode = name == "mode" || name == "orient" || name == "max_pixels";
  return is_of_decode
             ? fmt::format(fmt::runtime(name == options ? "Decode's {}" : "Decode({})"), options)
             : std::string(options);
}

void Reporter::warn(std::string message) const {
  options_.on_warning ? options_.on_warning(message)
                      : report_.warnings.push_back(std::move(message));
}

void Reporter::note_inputs(const Inputs& inputs, std::string_view first_argument) const {
  constexpr size_t kMostShown = 10;
  const std::span all(inputs.warnings());
  for (const std::string& warning : all.first(std::min(all.size(), kMostShown))) warn(warning);
  if (all.size() > kMostShown) {
    warn(fmt::format("there are such warnings for {} more shards", all.size() - kMostShown));
  }
  if (inputs.size() == 0) fail("there are no images in {}", first_argument);
  report_.inputs = inputs.size();
  report_.first = inputs.first();
  report_.end = inputs.end();
  if (options_.shard) report_.keys = inputs.hash_of_keys();
}

void Reporter::start(int64_t total) {
  total_ = total;
  started_at_ = Clock::now();
}

void Reporter::count(bool has_failed) {
  failed_ += has_failed ? 1 : 0;
  ++taken_;
}

void Reporter::show_progress() {
  if (!options_.on_progress || std::this_thread::get_id() != caller_ || taken_ == 0) return;
  const Clock::time_point now = Clock::now();
  if (now - shown_at_ < std::chrono::milliseconds(100)) return;
  shown_at_ = now;
  options_.on_progress(progress());
}

void Reporter::finish() {
  report_.seconds = progress().seconds;
  if (options_.on_progress && total_ > 0) options_.on_progress(progress());
}

Progress Reporter::progress() const {
  return {taken_, failed_, total_, seconds_since(started_at_)};
}

}  // namespace detail

std::string Progress::bar(int columns) const {
  const double rate = static_cast<double>(taken) / std::max(seconds, 1e-9);
  const auto left = static_cast<int64_t>(taken > 0 ? static_cast<double>(total - taken) / rate : 0);
  const int64_t cells = std::clamp<int64_t>(columns - 56, 4, 40);
  const int64_t filled = std::clamp<int64_t>(cells * taken / std::max<int64_t>(total, 1), 0, cells);
  std::string text =
      fmt::format("[{:#<{}}{:.<{}}] {}/{}  {:.0f} images/s  {}:{:02} left", "", filled, "",
                  cells - filled, taken, total, rate, left / 60, left % 60);
  if (failed > 0) text += fmt::format("  {} failed", failed);
  while (std::cmp_greater(text.size(), columns) && text.rfind("  ") != std::string::npos) {
    text.resize(text.rfind("  "));
  }
  return text.substr(0, std::max(columns, 0));
}

void ProgressBar::operator()(const Progress& progress) {
  const int columns = detail::terminal_columns();
  if (columns == 0 || progress.total < 2) return;
  const std::scoped_lock lock(mutex_);
  std::fputs(fmt::format("\r{}\x1B[K", progress.bar(columns - 1)).c_str(), stderr);
  is_visible_ = true;
}

void ProgressBar::clear() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_visible_, false)) std::fputs("\r\x1B[K", stderr);
}

}  // namespace pixlane
