// Takes a strand through up to HALO steps. Each thread keeps a cell in registers, and passes its
// potential to its neighbours through local memory.
//
// Groups cannot talk to each other, so they overlap by HALO cells at each side. Each step spoils
// one more of those, and the cells in between are still right at the end.

KERNEL advance(const GLOBAL double* cells, const GLOBAL double* from, GLOBAL double* to,
               GLOBAL float* traces, int count, int64_t first_step, int steps, double dt,
               double coupling, int steps_a_sample, int cells_a_trace) {
  LOCAL_ARRAY double potentials[2][GROUP_SIZE];
  const int own = thread_index();
  const int place = (int)group_index() * (GROUP_SIZE - 2 * HALO) + own - HALO;
  const int cell_index = min(max(place, 0), count - 1);
  const bool is_kept = place == cell_index && own >= HALO && own < GROUP_SIZE - HALO;
  const bool is_traced = is_kept && place % cells_a_trace == 0;
  const int before = place > 0 ? max(own - 1, 0) : own;
  const int after = place < count - 1 ? min(own + 1, GROUP_SIZE - 1) : own;
  const int columns = (count - 1) / cells_a_trace + 1;
  int64_t sample = (first_step / steps_a_sample) * columns + cell_index / cells_a_trace;
  int since_sample = (int)(first_step % steps_a_sample);

  const struct Cell cell = ((const GLOBAL struct Cell*)cells)[cell_index];
  struct State state = ((const GLOBAL struct State*)from)[cell_index];
  for (int step = 0; step < steps; ++step) {
    react(&cell, &state, TISSUE, dt);
    // With two arrays in turn, one barrier a step is enough.
    LOCAL double* shared = potentials[step & 1];
    shared[own] = state.v;
    group_barrier();
    couple(&cell, &state, shared[before], shared[after], coupling, dt);
    if (++since_sample == steps_a_sample) {
      if (is_traced) traces[sample] = (float)state.v;
      sample += columns;
      since_sample = 0;
    }
  }
  if (is_kept) ((GLOBAL struct State*)to)[place] = state;
}
