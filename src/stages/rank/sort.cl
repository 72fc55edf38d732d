// Sorts each tile's list by one digit of the keys. A thread counts the digits of its own stretch of
// the list, and then moves that stretch to where the counts say.
#include "stages/rank/lists.cl"

#define DIGITS (1 << kDigitBits)
/// With the spare word, the digits' counts for one thread are in different banks.
#define PITCH (GROUP_SIZE + 1)

KERNEL median_sort(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY int counts[DIGITS * PITCH];
  const struct MedianJob job = *(const GLOBAL struct MedianJob*)job_of(control, list, list_log2);
  const struct Region region = region_of(job);
  const GLOBAL uint32_t* from = (const GLOBAL uint32_t*)(side + job.work.side + region.list);
  GLOBAL uint32_t* to = (GLOBAL uint32_t*)(out + job.work.out + region.list);
  const int columns = region.width + job.width - 1;
  const int count = region.height > 0 ? (region.height + job.height - 1) * columns : 0;
  const int begin = count * thread_index() / GROUP_SIZE;
  const int end = count * (thread_index() + 1) / GROUP_SIZE;
  LOCAL int* own = counts + thread_index();

  for (int digit = 0; digit < DIGITS; ++digit) own[digit * PITCH] = 0;
#pragma unroll 2
  for (int i = begin; i < end; ++i) {
    const uint32_t place = job.shift == 0 ? place_of(i / columns, i % columns) : from[i];
    ++own[(key_at(in, job, region, place) >> job.shift) % DIGITS * PITCH];
  }
  group_barrier();

  // Each count becomes the sum of earlier threads', and the spare word the digit's total.
  if (thread_index() < DIGITS) {
    LOCAL int* row = counts + thread_index() * PITCH;
    int sum = 0;
#pragma unroll 8
    for (int i = 0; i < GROUP_SIZE; ++i) {
      const int here = row[i];
      row[i] = sum;
      sum += here;
    }
    row[GROUP_SIZE] = sum;
  }
  group_barrier();

  int smaller = 0;
  for (int digit = 0; digit < DIGITS; ++digit) {
    own[digit * PITCH] += smaller;
    smaller += counts[digit * PITCH + GROUP_SIZE];
  }
#pragma unroll 2
  for (int i = begin; i < end; ++i) {
    const uint32_t place = job.shift == 0 ? place_of(i / columns, i % columns) : from[i];
    to[own[(key_at(in, job, region, place) >> job.shift) % DIGITS * PITCH]++] = place;
  }
}
