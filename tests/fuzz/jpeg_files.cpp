#include "jpeg_files.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "codecs/jpeg/jpeg.h"

namespace pixlane::test {
namespace {

using namespace detail;

std::vector<jpeg_scan_info> script_of(const std::vector<ScanPlan>& plans) {
  std::vector<jpeg_scan_info> script;
  for (const ScanPlan& plan : plans) {
    script.push_back({static_cast<int>(plan.components.size()),
                      {},
                      plan.first,
                      plan.last,
                      plan.high_bit,
                      plan.low_bit});
    std::ranges::copy(plan.components, script.back().component_index);
  }
  return script;
}

/// Gives these symbols the leaves of a random tree, all but the one whose code would be all ones.
JHUFF_TBL* random_table(jpeg_compress_struct& jpeg, std::vector<int> symbols, std::mt19937& dice) {
  std::vector<int> lengths{1, 1};
  const bool is_lopsided = dice() % 2 == 0;
  while (lengths.size() <= symbols.size()) {
    int& length =
        is_lopsided && dice() % 2 == 0 ? lengths.back() : lengths[dice() % lengths.size()];
    if (length == 16) continue;
    const int longer = ++length;
    lengths.push_back(longer);
  }
  lengths.erase(std::ranges::max_element(lengths));
  JHUFF_TBL* const table = jpeg_alloc_huff_table(reinterpret_cast<j_common_ptr>(&jpeg));
  *table = {};
  for (const int length : lengths) ++table->bits[length];
  if (dice() % 2 == 0) std::ranges::shuffle(symbols, dice);
  std::ranges::copy(symbols, table->huffval);
  return table;
}

void use_random_tables(jpeg_compress_struct& jpeg, unsigned seed) {
  std::mt19937 dice(seed);
  std::vector<int> dc;
  std::vector<int> ac{0x00, 0xF0};
  for (int size = 0; size <= 11; ++size) dc.push_back(size);
  for (int symbol = 0; symbol < 160; ++symbol) ac.push_back(symbol / 10 << 4 | (symbol % 10 + 1));
  for (int slot = 0; slot < NUM_HUFF_TBLS; ++slot) {
    jpeg.dc_huff_tbl_ptrs[slot] = random_table(jpeg, dc, dice);
    jpeg.ac_huff_tbl_ptrs[slot] = random_table(jpeg, ac, dice);
  }
  for (int c = 0; c < jpeg.num_components; ++c) {
    jpeg.comp_info[c].dc_tbl_no = static_cast<int>(dice() % NUM_HUFF_TBLS);
    jpeg.comp_info[c].ac_tbl_no = static_cast<int>(dice() % NUM_HUFF_TBLS);
  }
}

std::string read_pixels(Decoder& decoder, const JpegRequest& request) {
  const Rect& needed = request.needed;
  const int channels = decoder.shape().channels;
  decoder.allow_threads(request.threads);
  const Rect delivered = decoder.start(needed);
  std::string pixels;
  for (int64_t top = 0; top < needed.height; top += request.strip_rows + request.skipped_rows) {
    Image strip({std::min(request.strip_rows, needed.height - top), delivered.width, channels});
    decoder.read(top, strip.mutable_view());
    for (int64_t y = 0; y < strip.shape().height; ++y) {
      pixels += as_text({strip.view().at(y, needed.left - delivered.left),
                         static_cast<size_t>(needed.width * channels)});
    }
  }
  decoder.finish();
  return pixels;
}

}  // namespace

std::string jpeg_of(const ImageView& image, const JpegSettings& settings) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  errors.emit_message = [](j_common_ptr /*codec*/, int /*level*/) {};
  jpeg_create_compress(&jpeg);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.image_height = static_cast<JDIMENSION>(image.shape.height);
  jpeg.image_width = static_cast<JDIMENSION>(image.shape.width);
  jpeg.input_components = image.shape.channels;
  jpeg.in_color_space = image.shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  if (settings.as_rgb) jpeg_set_colorspace(&jpeg, jpeg.in_color_space);
  jpeg_set_quality(&jpeg, settings.quality, settings.wide_tables ? FALSE : TRUE);
  for (int c = 0; c < jpeg.num_components; ++c) {
    const auto [across, down] = c == 0 ? settings.luma_factors : settings.chroma_factors;
    jpeg.comp_info[c].h_samp_factor = across;
    jpeg.comp_info[c].v_samp_factor = down;
  }
  jpeg.optimize_coding = settings.optimised ? TRUE : FALSE;
  if (settings.restarts_by_rows) {
    jpeg.restart_in_rows = settings.restart_interval;
  } else {
    jpeg.restart_interval = settings.restart_interval;
  }
  if (settings.table_seed != 0) use_random_tables(jpeg, settings.table_seed);
  if (settings.progressive) jpeg_simple_progression(&jpeg);
  const std::vector<jpeg_scan_info> script = script_of(settings.scans);
  if (!script.empty()) {
    jpeg.scan_info = script.data();
    jpeg.num_scans = static_cast<int>(script.size());
  }
  jpeg_start_compress(&jpeg, TRUE);
  for (int64_t y = 0; y < image.shape.height; ++y) {
    auto* row = reinterpret_cast<JSAMPROW>(const_cast<std::byte*>(image.at(y)));
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  std::free(bytes);
  return file;
}

JpegOutcome outcome_of(Decoder& decoder, const JpegRequest& request) {
  JpegOutcome outcome;
  try {
    outcome.pixels = read_pixels(decoder, request);
    const auto* ordinary = dynamic_cast<const OrdinaryJpeg*>(&decoder);
    outcome.are_pixels_ours = ordinary != nullptr && !ordinary->has_handed_over();
    if (request.needed == Rect::of(decoder.shape()) && request.skipped_rows == 0) {
      outcome.rest = decoder.examine_rest();
    }
  } catch (const Error& error) {
    outcome.refusal = error.what();
  }
  return outcome;
}

}  // namespace pixlane::test
