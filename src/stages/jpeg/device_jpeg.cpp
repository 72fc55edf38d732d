#include "stages/jpeg/device_jpeg.h"

#include <algorithm>
#include <cstring>

#include "codecs/jpeg/planes.h"
#include "stages/copy/copy_device.h"
#include "stages/jpeg/kernels.h"

namespace pixlane::detail {
namespace {

/// With this limit, bits and blocks can be counted in 31 bits even if every marker becomes a gap.
constexpr int64_t kMostStoredBytes = int64_t{64} << 20;
constexpr int64_t kBlockBytes = jpeg::kBlockValues * sizeof(int16_t);
constexpr int64_t kScratchAlignment = 256;

ImageView part_of(const ImageView& scratch, int64_t offset, const Shape& shape = {}) {
  ImageView view(scratch.data + offset, shape);
  view.memory = scratch.memory;
  return view;
}

/// The work of a kernel whose tiles are only numbered.
Work work_in_slots(const ImageView& in, const ImageView& out, int64_t tiles) {
  return work_in_tiles(in, part_of(out, 0, {tiles, 1}), 1, 1);
}

Table codes_of(const jpeg::Scan& scan) {
  auto words = std::make_shared<std::vector<int32_t>>(2 * scan.parts.size() * kCodeWords);
  int32_t* to = words->data();
  for (const jpeg::Scan::Part& part : scan.parts) {
    for (const jpeg::HuffmanCode* code : {&part.dc, &part.ac}) {
      int32_t* const symbols =
          std::ranges::copy(code->first_symbols(), std::ranges::copy(code->limits(), to).out).out;
      std::memcpy(symbols, code->symbols().data(), code->symbols().size());
      to += kCodeWords;
    }
  }
  return words;
}

/// Nothing in such a scan shows which component a block belongs to, so a guess need not find out.
bool has_one_pair_of_tables(const std::vector<int32_t>& codes) {
  return std::equal(codes.begin() + ptrdiff_t{2} * kCodeWords, codes.end(), codes.begin());
}

/// Notes the bits of an MCU whose blocks have no AC values and repeat the last DC values.
void describe_flat_area(const jpeg::Scan& scan, JpegScanJob& job) {
  uint64_t bits = 0;
  int length = 0;
  for (uint32_t block = 0; block < job.period; ++block) {
    const jpeg::Scan::Part& part = scan.parts[job.block_components >> 2 * block & 3];
    for (const jpeg::HuffmanCode* table : {&part.dc, &part.ac}) {
      const auto [code, code_length] = table->code_of(0);
      length += code_length;
      if (code_length == 0 || length >= 64) return;
      bits |= static_cast<uint64_t>(code) << (64 - length);
    }
  }
  for (int filled = length; filled < 64; filled *= 2) bits |= bits >> filled;
  // Bits that repeat sooner, as those of optimised tables may, do not show where they start.
  for (int shift = 1; shift < length; ++shift) {
    if (length % shift == 0 && (bits ^ bits << shift) >> shift == 0) return;
  }
  job.flat_bits = bits;
  job.flat_period = length;
}

}  // namespace

bool DeviceJpeg::takes(const jpeg::Picture* picture) {
  if (picture == nullptr || picture->is_progressive || !picture->has_one_scan()) return false;
  const int64_t stored_bytes = std::ssize(picture->scans[0].data);
  // A block takes two bits at least, so a damaged file cannot ask for much more than its size.
  const int64_t blocks = picture->mcus_across() * picture->mcus_down() * picture->mcu_blocks();
  return stored_bytes <= kMostStoredBytes && blocks <= 4 * stored_bytes;
}

DeviceJpeg::DeviceJpeg(const jpeg::Picture& picture, int64_t stored_bytes, const Rect& needed)
    : picture_(picture),
      needed_(needed),
      region_(jpeg::mcus_for(picture, needed)),
      first_mcu_row_(picture.first_mcu_row_for(needed.top)) {
  lay_out_scan(stored_bytes);
  const int64_t mcu_rows = region_.end / region_.across - first_mcu_row_;
  for (size_t c = 0; c < picture.components.size(); ++c) {
    const int64_t down = int64_t{jpeg::kBlockSide} * picture.components[c].down;
    const int64_t across = int64_t{jpeg::kBlockSide} * picture.components[c].across;
    const Rect samples{first_mcu_row_ * down, region_.left * across, mcu_rows * down,
                       (region_.right - region_.left) * across};
    planes_[c] = {take(samples.height * samples.width), samples};
  }
  if (picture.colours != jpeg::Colours::kGray) pixels_ = take(3 * needed.height * needed.width);
}

int64_t DeviceJpeg::take(int64_t bytes) {
  return std::exchange(scratch_bytes_, scratch_bytes_ + round_up(bytes, kScratchAlignment));
}

void DeviceJpeg::lay_out_scan(int64_t stored_bytes) {
  const int64_t mcu_blocks = picture_.mcu_blocks();
  const int64_t mcus = picture_.mcus_down() * region_.across;
  const int64_t interval = picture_.scans[0].restart_interval;
  // Some encoders put a marker after the last interval too.
  const int64_t restarts = interval > 0 ? std::min(divide_up(mcus, interval), stored_bytes / 2) : 0;
  const int64_t stream_bytes = stored_bytes + (kRestartGapBytes - 2) * restarts + kScanEndBytes + 4;
  const int64_t first_block = first_mcu_row_ * region_.across * mcu_blocks;
  const int64_t end_block = region_.end * mcu_blocks;
  byte_tiles_ = divide_up<int64_t>(stored_bytes, int64_t{kJpegSlots} * kSlotBytes);
  const auto parts = divide_up<int64_t>(8 * stream_bytes, kPartBits);
  part_tiles_ = divide_up<int64_t>(parts, kOwnParts);

  take(sizeof(JpegStatus));
  scan_.coefficients = take((end_block - first_block) * kBlockBytes);
  cleared_bytes_ = scratch_bytes_;
  scan_.stream = take(stream_bytes);
  scan_.gap_ends = take(4 * restarts);
  scan_.byte_totals = take(8 * byte_tiles_);
  scan_.block_totals = take(8 * part_tiles_);
  scan_.dc_totals = take(8 * part_tiles_);
  scan_.parts = take(parts * int64_t{sizeof(JpegPart)});
  scan_.dc_runs = take(parts * int64_t{sizeof(JpegDcRun)});
  scan_.stored_bytes = static_cast<uint32_t>(stored_bytes);
  scan_.most_restarts = static_cast<uint32_t>(restarts);
  scan_.interval_blocks = static_cast<uint32_t>(interval > 0 ? interval * mcu_blocks : INT32_MAX);
  scan_.first_block = static_cast<uint32_t>(first_block);
  scan_.end_block = static_cast<uint32_t>(end_block);
  scan_.components = static_cast<uint32_t>(picture_.components.size());
  scan_.mcu_blocks = static_cast<uint32_t>(mcu_blocks);
  for (uint32_t c = 0; c < scan_.components; ++c) {
    const jpeg::Component& component = picture_.components[c];
    for (int block = 0; block < component.mcu_blocks(); ++block) {
      scan_.block_components |= c << 2 * (component.first_block + block);
    }
  }
}

ImageView DeviceJpeg::encode(Jobs& jobs, const ImageView& stored, const ImageView& scratch,
                             const ImageView& status) const {
  add_entropy_jobs(jobs, stored, scratch);
  for (size_t c = 0; c < picture_.components.size(); ++c) add_transform(jobs, c, scratch);
  jobs.next_phase();
  const Shape bytes{1, sizeof(JpegStatus)};
  add_copy(jobs, part_of(scratch, 0, bytes), part_of(status, 0, bytes));
  const ImageView pixels =
      picture_.colours == jpeg::Colours::kGray ? needed_luma(scratch) : add_colours(jobs, scratch);
  jobs.end_opening();
  return pixels;
}

void DeviceJpeg::add_entropy_jobs(Jobs& jobs, const ImageView& stored,
                                  const ImageView& scratch) const {
  const JpegKernels& kernels = jpeg_kernels();
  const Table codes = codes_of(picture_.scans[0]);
  JpegScanJob job = scan_;
  job.period = has_one_pair_of_tables(*codes) ? 1 : job.mcu_blocks;
  describe_flat_area(picture_.scans[0], job);
  const auto add = [&](const KernelFamily& kernel, const ImageView& in, int64_t tiles,
                       const Table& table) {
    job.work = work_in_slots(in, scratch, tiles);
    jobs.add(kernel.variant({}), job, in, scratch, {table}, &scratch);
    jobs.next_phase();
  };
  const int64_t items = cleared_bytes_ / 16;
  const Work clearing = work_in_slots(scratch, scratch, divide_up<int64_t>(items, kClearedItems));
  jobs.add(kernels.clear.variant({}), JpegClearJob{clearing, items}, scratch, scratch);
  add(kernels.count, stored, byte_tiles_, nullptr);
  add(kernels.unstuff, stored, byte_tiles_, nullptr);
  add(kernels.settle, scratch, part_tiles_, codes);
  add(kernels.coefficients, scratch, part_tiles_, codes);
  add(kernels.dc_values, scratch, part_tiles_, nullptr);
}

void DeviceJpeg::add_transform(Jobs& jobs, size_t component, const ImageView& scratch) const {
  const jpeg::Component& stated = picture_.components[component];
  const auto& [offset, samples] = planes_[component];
  const int64_t first = region_.left * scan_.mcu_blocks + stated.first_block;
  const ImageView in = part_of(scratch, scan_.coefficients + first * kBlockBytes);
  const ImageView out = part_of(scratch, offset);
  const int64_t rows = samples.height / jpeg::kBlockSide;
  const int64_t columns = samples.width / jpeg::kBlockSide;
  JpegTransformJob job{};
  job.work = work_in_slots(in, out, divide_up<int64_t>(rows * columns, kJpegSlots));
  job.work.in_pitch = region_.across * scan_.mcu_blocks * kBlockBytes;
  job.work.out_pitch = samples.width;
  job.work.height = static_cast<int32_t>(rows);
  job.work.width = static_cast<int32_t>(columns);
  std::ranges::copy(stated.quantisation, job.quantisation);
  job.status = -offset;
  job.mcu_blocks = static_cast<int32_t>(scan_.mcu_blocks);
  job.across_log2 = stated.across - 1;
  job.down_log2 = stated.down - 1;
  jobs.add(jpeg_kernels().transform.variant({}), job, in, out);
}

ImageView DeviceJpeg::needed_luma(const ImageView& scratch) const {
  const auto& [offset, samples] = planes_[0];
  return cut_view(
      part_of(scratch, offset, {samples.height, samples.width, 1}),
      {{needed_.top - samples.top, needed_.left - samples.left, needed_.height, needed_.width}});
}

ImageView DeviceJpeg::add_colours(Jobs& jobs, const ImageView& scratch) const {
  const ImageView luma = needed_luma(scratch);
  const ImageView out = part_of(scratch, pixels_, {needed_.height, needed_.width, 3});
  JpegPixelsJob job{};
  job.work = work_in_quads(luma, out);
  for (size_t c = 0; c < 2; ++c) {
    const auto& [offset, samples] = planes_[1 + c];
    job.chroma[c] =
        offset - (luma.data - scratch.data) - samples.top * samples.width - samples.left;
    job.chroma_pitch = samples.width;
  }
  job.top = static_cast<int32_t>(needed_.top);
  job.left = static_cast<int32_t>(needed_.left);
  job.chroma_height = static_cast<int32_t>(picture_.components[1].height);
  job.chroma_width = static_cast<int32_t>(picture_.components[1].width);
  job.halves_columns = picture_.halves_columns() ? 1 : 0;
  job.halves_rows = picture_.halves_rows() ? 1 : 0;
  job.is_ycbcr = picture_.colours == jpeg::Colours::kYcbcr ? 1 : 0;
  jobs.add(jpeg_kernels().pixels.variant({}), job, luma, out);
  return out;
}

}  // namespace pixlane::detail
