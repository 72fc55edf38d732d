#include "targets.h"

namespace pixlane::test {

std::vector<FuzzTarget> fuzz_targets() {
  std::vector<FuzzTarget> all{parameter_target(), jpeg_target()};
  for (const auto& some :
       {image_targets(), data_set_targets(), document_targets(), tiff_targets()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

std::string from_hex(std::string digits) {
  std::erase(digits, ' ');
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

}  // namespace pixlane::test
