// An NVRTC that compiles kernels for the host, so that the CUDA half of the prelude really runs.
// The sanitizer stops what a GPU would fault on or do differently: misaligned access, a local
// array's bounds, and shifts or sums that C++ leaves undefined.
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <span>
#include <sstream>
#include <string>

struct _nvrtcProgram {
  std::string source;
  std::string log{};
  std::string image{};
};

namespace {

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

std::string entries_for(const std::string& source) {
  std::set<std::string> names;
  std::istringstream lines(source);
  for (std::string word, name; lines >> word; std::getline(lines, word)) {
    if (!word.starts_with("KERNEL")) continue;
    if (word.starts_with("KERNEL_FOR(") && !word.ends_with(')')) std::getline(lines, word, ')');
    if (std::getline(lines >> std::ws, name, '(')) names.insert(name);
  }
  std::string entries;
  for (const std::string& name : names) {
    entries += fmt::format(
        "\nextern \"C\" const FakeEntry {0}_fake_entry = FakeCaller<{0}>::kEntry;", name);
  }
  return entries;
}

nvrtcResult give(const std::string& bytes, char* to) {
  std::ranges::copy(bytes, to);
  return NVRTC_SUCCESS;
}

template <class T>
nvrtcResult give(T value, T* to) {
  *to = value;
  return NVRTC_SUCCESS;
}

}  // namespace

extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 13;
  return give(FAKE_MINOR, minor);
}

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "a fake error"; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return give(1, count); }
nvrtcResult nvrtcGetSupportedArchs(int* architectures) { return give(75, architectures); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int /*headers*/, const char* const* /*texts*/,
                               const char* const* /*names*/) {
  return give(new _nvrtcProgram{source}, program);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  std::string flags;
  for (const std::string_view option : std::span(options, count)) {
    if (option.starts_with("-D")) flags.append(" ").append(option);
    if (option == "--fmad=false") flags += " -ffp-contract=off";
  }
  if (flags.find("contract") == std::string::npos) return NVRTC_ERROR_INVALID_OPTION;
  std::string name = std::filesystem::temp_directory_path() / "fake-nvrtc-XXXXXX";
  const std::filesystem::path folder = mkdtemp(name.data());
  std::ofstream(folder / "kernel.cpp") << program->source << entries_for(program->source);
  const std::string command = fmt::format(
      "cd '{}' && '{}' -std=c++17 -O1 -shared -fPIC -fno-strict-aliasing -fno-sanitize-recover=all "
      "-fsanitize=alignment,bounds,shift,signed-integer-overflow,integer-divide-by-zero "
#ifdef __clang__  // It links no sanitizer's library to a shared object.
      "-fsanitize-trap=all "
#endif
      "-Wl,-Bsymbolic -include '{}/dialect.h'{} kernel.cpp -o kernel.so 2> log",
      name, FAKE_COMPILER, FAKE_FOLDER, flags);
  // NOLINTNEXTLINE(bugprone-command-processor, concurrency-mt-unsafe): glibc's is safe.
  const bool compiled = std::system(command.c_str()) == 0;
  program->log = contents_of(folder / "log");
  const std::string library = contents_of(folder / "kernel.so");
  const size_t bytes = library.size();
  program->image = std::string(reinterpret_cast<const char*>(&bytes), sizeof(bytes)) + library;
  std::filesystem::remove_all(folder);
  return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return give(program->log.size(), size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return give(program->log, log); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return give(program->image.size(), size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) { return give(program->image, cubin); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram /*program*/, size_t* /*size*/) {
  return NVRTC_ERROR_INVALID_PROGRAM;
}
nvrtcResult nvrtcGetPTX(nvrtcProgram /*program*/, char* /*ptx*/) {
  return NVRTC_ERROR_INVALID_PROGRAM;
}

}  // extern "C"
