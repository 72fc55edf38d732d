// Before a search: nothing has been reached or queued.

KERNEL paths_forget(GLOBAL uint32_t* distances, GLOBAL uint32_t* marks, uint32_t items) {
  if (global_index() >= items) return;
  distances[global_index()] = 0x7F800000U;
  marks[global_index()] = ~0U;
}
