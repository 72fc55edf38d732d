#include "jobs/outputs/files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <map>
#include <set>
#include <unordered_set>

#include "core/fail.h"
#include "core/hash.h"
#include "core/interrupt.h"
#include "ops/registry.h"
#include "pipeline/pixel_shape.h"

namespace pixlane::detail {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStatePrefix = "pixlane-";
constexpr std::string_view kStateEnding = ".state.partial";

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool have_same_bytes(const fs::path& a, const fs::path& b) {
  if (!is_file(a) || !is_file(b)) return false;
  const InputFile first(a);
  const InputFile second(b);
  if (first.length() != second.length()) return false;
  constexpr int64_t kPieceBytes = 16 << 10;
  std::array<std::byte, kPieceBytes> one{};
  std::array<std::byte, kPieceBytes> other{};
  for (int64_t at = 0; at < first.length(); at += kPieceBytes) {
    InterruptScope::poll();
    if (first.read_at(at, one) != second.read_at(at, other) || one != other) return false;
  }
  return true;
}

/// Whether only their compression differs. Another release may have begun the run.
bool are_one_png(const fs::path& a, const fs::path& b) try {
  if (!is_file(a) || !is_file(b) || info(a).format != "png") return false;
  const auto header_of = [](const fs::path& path) {
    InputFile file(path);
    const std::string_view all = as_text(file.all());
    return std::string(all.substr(0, all.find("IDAT") - 4));
  };
  if (header_of(a) != header_of(b)) return false;
  const Decode as_stored{.mode = Mode::kNative, .orient = false};
  const Image first = read(a, as_stored);
  const Image second = read(b, as_stored);
  return first.shape() == second.shape() &&
         std::equal(first.data(), first.data() + first.shape().bytes(), second.data());
} catch (const Error&) {
  return false;
}

/// The files in a folder whose names have that ending.
std::vector<fs::path> files_ending(const fs::path& folder, std::string_view ending) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (name.native().ends_with(ending)) found.push_back(folder / name);
  }
  return found;
}

}  // namespace

FileOutput::FileOutput(const Job& job, const Inputs& inputs) : job_(job), inputs_(inputs) {
  if (job.kind == OutputKind::kImage && inputs.size() > 1) {
    fail<UsageError>("there are {} inputs but {} holds one image; write to a folder or a .npy file",
                     inputs.size(), job.output);
  }
  for (int64_t index = 0; job.options.format.empty() && index < inputs.size(); ++index) {
    if (!inputs.is_member(index)) continue;
    const std::string key = inputs.key(index);
    if (key.ends_with(".png")) png_members_.push_back(hash_of(key));
  }
  std::ranges::sort(png_members_);
  check_distinct(&FileOutput::path_for);
  if (job.options.preview) check_distinct(&FileOutput::preview_path);
  if (job.options.skip_existing) note_existing();
}

fs::path FileOutput::path_for(int64_t index) const {
  if (job_.kind == OutputKind::kImage) return job_.output;
  fs::path path = fs::path(job_.output) / inputs_.relative(index);
  std::string extension = job_.options.format;
  if (extension.empty()) {
    const bool is_lossy = is_named_for(path, kJpeg) || is_named_for(path, kWebp);
    // Most operators give a bitmap shades of gray, which PBM cannot hold.
    if (has_writable_extension(path) && &codec_for_name(path) != &kPbm &&
        (!is_lossy || (traits_of(job_.steps) & (kMakesDots | kMakesCodes)) == 0)) {
      return path;
    }
    extension = ".png";
    // logo.gif must not take the place of logo.png.
    if (has_png_beside(index)) return path += extension;
  }
  // The end of a name such as "scan.001" is no extension.
  return has_image_extension(path) ? path.replace_extension(extension) : path += extension;
}

bool FileOutput::has_png_beside(int64_t index) const {
  const fs::path png = fs::path(inputs_.key(index)).replace_extension(".png");
  std::error_code ignored;
  return inputs_.is_member(index) ? std::ranges::binary_search(png_members_, hash_of(png.native()))
                                  : fs::exists(png, ignored);
}

/// This compares the results of all shards, since they may go to one folder.
void FileOutput::check_distinct(Namer namer) const {
  const auto path_of = std::bind_front(namer, this);
  std::vector<std::pair<uint64_t, int64_t>> names;
  names.reserve(inputs_.size());
  for (int64_t index = 0; index < inputs_.size(); ++index) {
    InterruptScope::poll();
    if (!inputs_.is_fault(index)) names.emplace_back(hash_of(path_of(index).native()), index);
  }
  std::ranges::sort(names);
  const auto twin = std::ranges::adjacent_find(names, [&](const auto& a, const auto& b) {
    return a.first == b.first && path_of(a.second) == path_of(b.second);
  });
  if (twin == names.end()) return;
  fail<Error>("{} and {} would both be written to {}", inputs_.key(twin[0].second),
              inputs_.key(twin[1].second), path_of(twin->second).native());
}

template <class Visit>
void FileOutput::for_each_path(int64_t end, const Visit& visit) const {
  for (int64_t index = inputs_.first(); index < end; ++index) {
    InterruptScope::poll();
    if (!inputs_.is_fault(index)) visit(index, path_for(index));
  }
}

void FileOutput::note_existing() {
  exists_already_.resize(inputs_.part_size());
  // If a.gif has no a.gif.png, its result may be the a.png that was made before that input came.
  std::set<fs::path> contested;
  for_each_path(inputs_.end(), [&](int64_t index, const fs::path& path) {
    const bool has_yielded = job_.kind == OutputKind::kFolder && job_.options.format.empty() &&
                             path.stem() == fs::path(inputs_.key(index)).filename() &&
                             has_png_beside(index);
    if (has_yielded && !is_file(path)) {
      contested.insert((path.parent_path() / path.stem()).replace_extension(".png"));
    }
  });
  for_each_path(inputs_.end(), [&](int64_t index, const fs::path& path) {
    // A power cut leaves empty files.
    std::error_code error;
    if (fs::file_size(path, error) == 0 || error) return;
    const bool is_stale =
        fs::last_write_time(path, error) < fs::last_write_time(inputs_.holder(index), error);
    const bool is_unsure = contested.contains(path);
    if ((is_stale || is_unsure) && !job_.options.overwrite) {
      throw OutputExists(path.native(),
                         fmt::format("it {}; add {} to make such results again",
                                     is_stale ? "is older than its input"
                                              : "may be the result of another input with that name",
                                     job_.spell("overwrite=True")));
    }
    exists_already_[index - inputs_.first()] = !is_stale && !is_unsure;
  });
}

bool FileOutput::exists_already(int64_t index) const {
  return !exists_already_.empty() && exists_already_[index - inputs_.first()];
}

void FileOutput::find_existing(FunctionRef<bool(const fs::path&)> visit) const {
  for (int64_t index = inputs_.first(); index < inputs_.end(); ++index) {
    InterruptScope::poll();
    if (exists_already(index) && visit(path_for(index))) return;
  }
}

bool FileOutput::is_compared(int64_t index) const {
  return !is_occupied_.empty() && is_occupied_[index - inputs_.first()];
}

fs::path FileOutput::comparing_folder() const {
  return state_path().replace_extension().replace_extension(".again.partial");
}

fs::path FileOutput::destination(int64_t index) const {
  fs::path path = path_for(index);
  if (!is_compared(index)) return path;
  return comparing_folder() / fmt::format("{}{}", index, path.extension().native());
}

void FileOutput::compare(int64_t index) const {
  const fs::path path = path_for(index);
  const fs::path again = destination(index);
  const bool is_same = have_same_bytes(path, again) || are_one_png(path, again);
  remove_file(again);
  if (is_same) return;
  throw OutputExists(path.native(),
                     fmt::format("it exists, and is not this run's result; add {} to replace it",
                                 job_.spell("overwrite=True")));
}

fs::path FileOutput::image_path(int64_t index) const {
  return job_.options.format == ".npy" ? fs::path() : destination(index);
}

void FileOutput::prepare(Outcome& outcome) {
  if (exists_already(outcome.index)) return;
  write_companions(outcome);
  const fs::path path = destination(outcome.index);
  Image image = std::move(outcome.image);
  if (job_.options.format == ".npy") {
    write_array(path, image.shape(), image.data());
  } else if (!image.empty()) {  // A result that was streamed has been written already.
    write_result(path, std::move(image), outcome.result, job_.write_options_for(path),
                 job_.pipeline_options.threads);
  }
  if (is_compared(outcome.index)) compare(outcome.index);
  has_named_any_ = true;
}

uint64_t FileOutput::result_stamp(int64_t index) const {
  return inputs_.is_fault(index) ? 0 : Inputs::stamp_of(path_for(index), index);
}

void FileOutput::complete() {
  std::error_code ignored;
  if (!is_occupied_.empty()) fs::remove_all(comparing_folder(), ignored);
}

fs::path FileOutput::preview_path(int64_t index) const {
  const fs::path& given = job_.options.preview->path;  // NOLINT(bugprone-unchecked-optional-access)
  if (job_.kind == OutputKind::kImage) return given;
  fs::path path = given / path_for(index).lexically_relative(job_.output);
  return is_named_for(path, kPng) ? path : path += ".png";
}

void FileOutput::write_companions(const Outcome& outcome) const {
  // A resumed run that may replace nothing keeps the files that are there.
  const auto is_due = [&](const fs::path& path) {
    return is_occupied_.empty() || !fs::exists(path);
  };
  const RunOptions& options = job_.options;
  if (options.preview && is_due(preview_path(outcome.index))) {
    write(with_folders(preview_path(outcome.index)),
          with_square_pixels(options.preview->make(outcome.image), outcome.result.metadata),
          {.dpi = options.write.dpi});
  }
  const fs::path path = path_for(outcome.index);
  if (is_raw(path) && is_due(description_path(path))) {
    write_description(path, outcome.result.shape, options.write);
  }
}

template <class Visit>
void FileOutput::for_each_file(const Visit& visit) const {
  for_each_path(inputs_.end(), [&](int64_t index, const fs::path& path) {
    if (exists_already(index)) return;
    visit(path);
    if (is_raw(path)) visit(description_path(path));
    if (job_.options.preview) visit(preview_path(index));
  });
}

/// Runs over other inputs, and other shards, may write to one folder at once.
fs::path FileOutput::state_path() const {
  if (job_.kind == OutputKind::kImage) return beside(job_.output, kStateEnding);
  return fs::path(job_.output) / fmt::format("{}{:016x}-{}-{}{}", kStatePrefix,
                                             inputs_.hash_of_keys(), job_.shard().index,
                                             job_.shard().count, kStateEnding);
}

std::vector<fs::path> FileOutput::other_states() const {
  if (job_.kind == OutputKind::kImage) return {};
  std::vector<fs::path> states = files_ending(job_.output, kStateEnding);
  const fs::path own = state_path();
  std::erase_if(states, [&](const fs::path& state) {
    return state == own || !state.filename().native().starts_with(kStatePrefix);
  });
  std::ranges::sort(states);
  return states;
}

void FileOutput::check(OverwriteGuard& guard) const {
  find_existing([&](const fs::path& file) { return guard.check_own(file), false; });
  // With `skip_existing`, what is in a result's way is empty, or may be replaced.
  if (job_.options.skip_existing) guard.allow_replacing();
  if (job_.kind == OutputKind::kFolder) guard.suggest_skipping();
  for_each_file([&](const fs::path& file) { guard.check(file); });
}

bool FileOutput::holds(const RunMark& mark) const {
  return stamp_before(inputs_.first() + mark.taken) == mark.results;
}

void FileOutput::open(const RunState& state, bool after_another) {
  if (!after_another) return;
  remove_temporaries();
  std::error_code ignored;
  fs::remove_all(comparing_folder(), ignored);
  if (state.overwrites) return;
  is_occupied_.resize(inputs_.part_size());
  for_each_path(inputs_.end(), [&](int64_t index, const fs::path& path) {
    // A power cut leaves empty files.
    std::error_code missing;
    is_occupied_[index - inputs_.first()] = fs::file_size(path, missing) > 0 && !missing;
  });
}

/// It removes only those of this shard's results, since another shard may be writing beside them.
void FileOutput::remove_temporaries() const {
  std::unordered_set<uint64_t> searched;
  std::multimap<std::string, fs::path> left;  // By their stems.
  for_each_path(inputs_.end(), [&](int64_t /*index*/, const fs::path& path) {
    const fs::path target = AtomicFile::target_of(path);
    if (searched.insert(hash_of(target.parent_path().native())).second) {
      for (const fs::path& file : files_ending(target.parent_path(), ".partial")) {
        if (const auto stem = AtomicFile::stem_of_temporary(file); !stem.empty()) {
          left.emplace(stem, file);
        }
      }
    }
    if (left.empty()) return;
    const auto [first, end] = left.equal_range(AtomicFile::temporary_stem(target));
    for (auto each = first; each != end; ++each) remove_file(each->second);
    left.erase(first, end);
  });
}

void FileOutput::sync() const {
  // Syncing a whole file system waits for other programs' files too, so a few are synced singly.
  constexpr int64_t kFewInputs = 4;
  if (inputs_.part_size() <= kFewInputs) {
    for_each_file(sync_file);
    return;
  }
  sync_file_system(state_path());
  if (job_.options.preview) sync_file_system(job_.options.preview->path);
}

uint64_t FileOutput::stamp() const { return stamp_before(inputs_.end()); }

uint64_t FileOutput::stamp_before(int64_t end) const {
  uint64_t stamp = 0;
  for_each_path(
      end, [&](int64_t index, const fs::path& path) { stamp += Inputs::stamp_of(path, index); });
  return stamp;
}

fs::path FileOutput::first_file() const {
  for (int64_t index = inputs_.first(); index < inputs_.end(); ++index) {
    if (!inputs_.is_fault(index) && is_file(path_for(index))) return path_for(index);
  }
  return {};
}

}  // namespace pixlane::detail
