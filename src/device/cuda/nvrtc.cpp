#include "device/cuda/nvrtc.h"

#include <algorithm>
#include <memory>

#include "core/fail.h"
#include "core/text.h"
#include "device/driver.h"

namespace pixlane::detail::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestMajor = 12;

std::vector<fs::path>& package_folders() {
  static std::vector<fs::path> folders;
  return folders;
}

/// The entries of `folder` whose names start with `prefix`, in order.
std::vector<fs::path> entries_named(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) found.push_back(entry->path());
  }
  std::ranges::sort(found);
  return found;
}

/// Where to look besides the system's own search: NVIDIA's pip packages, then toolkits.
std::vector<fs::path> folders_for(int major) {
  // pip puts the command in the bin folder of its environment.
  const fs::path installed = program_file().parent_path().parent_path();
  const fs::path conda = environment_variable("CONDA_PREFIX");
  std::vector<fs::path> packages = package_folders();
  for (const fs::path& root : {installed, fs::path(environment_variable("VIRTUAL_ENV")), conda}) {
    if (root.empty()) continue;
    for (const fs::path& python : entries_named(root / "lib", "python3")) {
      packages.push_back(python / "site-packages");
    }
  }
  std::vector<fs::path> folders;
  for (const fs::path& site : packages) {
    folders.push_back(site / fmt::format("nvidia/cu{}/lib", major));
    folders.push_back(site / "nvidia/cuda_nvrtc/lib");
  }
  std::vector<fs::path> toolkits{environment_variable("CUDA_HOME"),
                                 environment_variable("CUDA_PATH"), conda};
  for (fs::path& toolkit : entries_named("/usr/local", "cuda")) {
    toolkits.push_back(std::move(toolkit));
  }
  for (const fs::path& toolkit : toolkits) {
    if (!toolkit.empty()) folders.insert(folders.end(), {toolkit / "lib64", toolkit / "lib"});
  }
  return folders;
}

}  // namespace

void set_package_folders(std::vector<fs::path> folders) { package_folders() = std::move(folders); }

Nvrtc Nvrtc::find(int driver_major) {
  if (const fs::path chosen = environment_variable("PIXLANE_NVRTC"); !chosen.empty()) {
    const Library library(chosen);
    if (library.loaded()) return Nvrtc(library);
    fail<DeviceError>(
        "PIXLANE_NVRTC is set, but not to NVRTC's library ({}); correct it, or unset it and "
        "`pip install 'pixlane[cuda]'`",
        library.failure());
  }
  if (driver_major < kOldestMajor) {
    fail<DeviceError>("NVIDIA's driver is for CUDA {}; install one for CUDA {} or later",
                      driver_major, kOldestMajor);
  }
  // A driver runs the code of its own major version and of older ones.
  for (int major = driver_major; major >= kOldestMajor; --major) {
    const std::string name = fmt::format("libnvrtc.so.{}", major);
    if (const Library library(name); library.loaded()) return Nvrtc(library);
    for (const fs::path& folder : folders_for(major)) {
      if (const Library library(folder / name); library.loaded()) {
        return Nvrtc(library);
      }
    }
  }
  fail<DeviceError>(
      "NVRTC, which compiles the kernels, was not found; `pip install '{}'`, or install the CUDA "
      "{} "
      "toolkit, or set PIXLANE_NVRTC to the library's path",
      driver_major == 12 ? "pixlane[cuda12]" : "pixlane[cuda]", driver_major);
}

Nvrtc::Nvrtc(const Library& library) : api_(library) {
  // It loads its other half by name, and NVIDIA's pip packages do not all say where to look.
  for (const fs::path& builtins :
       entries_named(library.file().parent_path(), "libnvrtc-builtins.so.")) {
    const Library loaded(builtins);
  }
  int major = 0;
  int minor = 0;
  check(api_.version(&major, &minor), "nvrtcVersion");
  version_ = fmt::format("NVRTC {}.{}", major, minor);
  int count = 0;
  check(api_.architecture_count(&count), "nvrtcGetNumSupportedArchs");
  architectures_.resize(count);
  check(api_.architectures(architectures_.data()), "nvrtcGetSupportedArchs");
}

void Nvrtc::check(Status status, const char* call) const {
  if (status != kSuccess) fail<DeviceError>("{} failed: {}", call, api_.error_text(status));
}

std::vector<std::string> Nvrtc::options_for(int architecture) const {
  const auto newer = std::ranges::upper_bound(architectures_, architecture);
  if (newer == architectures_.begin()) {
    fail<DeviceError>(
        "the card's compute capability, {}.{}, is too old for {}; `pip install 'pixlane[cuda12]'` "
        "and set PIXLANE_NVRTC to its libnvrtc.so.12",
        architecture / 10, architecture % 10, version_);
  }
  // A card newer than the compiler gets PTX, which its driver finishes.
  const int known = *std::prev(newer);
  return {fmt::format("--gpu-architecture={}_{}", known == architecture ? "sm" : "compute", known),
          "--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"};
}

Nvrtc::Compiled Nvrtc::compile(const std::string& source,
                               std::span<const std::string> options) const {
  Handle program = nullptr;
  check(api_.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  const std::unique_ptr<Handle, decltype(api_.destroy)> owner(&program, api_.destroy);
  const auto fetch = [&](const auto& get_size, const auto& get, const char* call) {
    size_t size = 0;
    check(get_size(program, &size), call);
    std::string bytes(size, '\0');
    if (size > 0) check(get(program, bytes.data()), call);
    return bytes;
  };

  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());
  const Status status = api_.compile(program, static_cast<int>(words.size()), words.data());
  Compiled compiled{{}, fetch(api_.log_size, api_.log, "nvrtcGetProgramLog")};
  std::erase(compiled.log, '\0');
  if (status != kSuccess) {
    fail<CompileError>("{} failed with {}:\n{}", version_, api_.error_text(status), compiled.log);
  }
  compiled.binary = fetch(api_.cubin_size, api_.cubin, "nvrtcGetCUBIN");
  if (compiled.binary.empty()) compiled.binary = fetch(api_.ptx_size, api_.ptx, "nvrtcGetPTX");
  return compiled;
}

}  // namespace pixlane::detail::cuda
