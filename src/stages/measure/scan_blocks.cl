// The first and last passes of a prefix sum. A group takes a block, a piece at a time. Neighbouring
// threads load and store neighbouring values, and in between each has a run of them in registers.
#include "stages/measure/scan.cl"

#define PIECE (16384 / (int)sizeof(Sum))
#define RUNS (PIECE / kScanRun)
/// Where a value is in local memory. The gap after each run puts the runs in different banks.
#define SLOT(i) ((i) + (i) / kScanRun)

/// Loads a thread's values of a piece: every GROUP_SIZE-th of the `count` from `first`.
FUNCTION void load_values(LOCAL Sum* to, const GLOBAL uint8_t* values, int64_t first, int count,
                          int value_bytes) {
  const GLOBAL uint8_t* from = values + first * value_bytes;
#pragma unroll
  for (int i = 0; i < PIECE; i += GROUP_SIZE) {
    Sum value = 0;
    if (i < count)
      value = value_bytes < 4 ? load_value(from + i * value_bytes, value_bytes)
                              : ((const GLOBAL Sum*)from)[i];
    to[SLOT(i)] = value;
  }
}

/// Sums a run in place, by doubling. Bit i of `heads` is value i's.
FUNCTION void sum_run(LOCAL Sum* run, uint32_t heads) {
  Sum own[kScanRun];
#pragma unroll
  for (int i = 0; i < kScanRun; ++i) own[i] = run[i];
#pragma unroll
  for (int step = 0; step < 4; ++step) {
#pragma unroll
    for (int i = 0; i < kScanRun; ++i) {
      const int start = i >> step << step;
      if ((i >> step & 1) != 0 && (heads & ((2 << i) - (1 << start))) == 0)
        own[i] += own[start - 1];
    }
  }
#pragma unroll
  for (int i = 0; i < kScanRun; ++i) run[i] = own[i];
}

/// Turns a run's own sums into results.
FUNCTION void finish_run(LOCAL Sum* run, uint32_t heads, Sum before, Sum within, bool exclusive) {
  Sum previous = before + within;
#pragma unroll
  for (int i = 0; i < kScanRun; ++i) {
    if ((heads >> i & 1) != 0) before = within = previous = 0;
    const Sum sum = before + (within + run[i]);
    run[i] = exclusive ? previous : sum;
    previous = sum;
  }
}

/// With so many on each unit, a large GPU takes 16M values in one turn or two.
KERNEL_FOR(SUM == kSumInt64 ? 4 : MOST_GROUPS) scan_blocks(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY Sum values[SLOT(PIECE)];
  LOCAL_ARRAY uint32_t head_words[PIECE / 4];
  LOCAL_ARRAY Sum totals[RUNS];
  LOCAL_ARRAY uint32_t closed_words[RUNS / 4];
  LOCAL_ARRAY Sum before;
  LOCAL_ARRAY int first_closed;  // The block's first run that has a head, from the piece's first.
  // The runs before the block's first head. Only thread 0 uses it, but registers are short.
  LOCAL_ARRAY int open_runs;
  LOCAL uint8_t* closed = (LOCAL uint8_t*)closed_words;
  FIND_TILE(ScanJob);
  const bool exists = tile.y < work.height;
  const bool stores = job->totals_only == 0;
  const bool has_heads = job->has_heads != 0;
  const int64_t start = (int64_t)tile.y * kScanBlock;
  const int64_t rest = exists ? job->count - start : 0;
  const int count = rest < kScanBlock ? (int)rest : kScanBlock;
  // Barriers do not order global memory, so the thread that will overwrite this reads it.
  if (thread_index() == 0)
    before = stores && exists && tile.y > 0 ? *result_at(out, work, start) : 0;
  Sum within = 0;
  if (thread_index() == 0) open_runs = 0;

#pragma unroll 1
  for (int first = 0; first < kScanBlock; first += PIECE) {
    const int64_t own_first = start + first + thread_index();
    const int own_count = count - first - thread_index();
    LOCAL Sum* own_values = values + SLOT(thread_index());
    // Only an image's int64 sums have narrower values.
    if (SUM == kSumInt64 && job->value_bytes == 1) {
      load_values(own_values, in + work.in, own_first, own_count, 1);
    } else if (SUM == kSumInt64 && job->value_bytes == 2) {
      load_values(own_values, in + work.in, own_first, own_count, 2);
    } else {
      load_values(own_values, in + work.in, own_first, own_count, sizeof(Sum));
    }
    if (has_heads) {
#pragma unroll
      for (int i = 0; i < PIECE; i += GROUP_SIZE) {
        ((LOCAL uint8_t*)head_words)[i + thread_index()] =
            i < own_count && side[work.side + own_first + i] != 0;
      }
    }
    group_barrier();

#pragma unroll 1
    for (int run = thread_index(); run < RUNS; run += GROUP_SIZE) {
      // The product gathers the low bits of a word's four bytes.
      uint32_t heads = 0;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (has_heads) heads |= head_words[4 * run + i] * 0x10204080 >> 28 << 4 * i;
      }
      head_words[4 * run] = heads;
      sum_run(values + SLOT(run * kScanRun), heads);
      totals[run] = values[SLOT(run * kScanRun) + kScanRun - 1];
      closed[run] = heads != 0;
    }
    group_barrier();
    if (thread_index() == 0) {
      within = chain(totals, closed, RUNS, within);
      const int earlier = first / kScanRun;
      if (!has_heads) open_runs += RUNS;
#pragma unroll 1
      while (open_runs >= earlier && open_runs < earlier + RUNS &&
             closed[open_runs - earlier] == 0) {
        open_runs += open_runs % 4 == 0 && closed_words[(open_runs - earlier) / 4] == 0 ? 4 : 1;
      }
      first_closed = open_runs - earlier;
    }
    group_barrier();

#pragma unroll 1
    for (int run = thread_index(); stores && run < RUNS; run += GROUP_SIZE) {
      finish_run(values + SLOT(run * kScanRun), head_words[4 * run],
                 run <= first_closed ? before : 0, totals[run], job->exclusive != 0);
    }
    group_barrier();
    // A thread reads the places that it fills next, so no barrier need follow.
    if (stores) {
#pragma unroll 4
      for (int i = 0; i < PIECE; i += GROUP_SIZE) {
        Sum sum = own_values[SLOT(i)];
#if SUM == 2
        if (sum != sum) sum = float_of_bits(0x7FC00000);
#endif
        if (i < own_count) *result_at(out, work, own_first + i) = sum;
      }
    }
  }
  if (thread_index() == 0 && exists && !stores) {
    *result_at(out, work, start) = within + 0;  // As on the CPU, `before` is never -0.
    *result_at(out, work, start + 1) = open_runs < kScanBlock / kScanRun ? 1 : 0;
  }
}
