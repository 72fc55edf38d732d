// Adding up a number from each thread of a group.

#define SUM_SLOTS (GROUP_SIZE + 16)

/// The whole group must call this. Only thread 0 gets the sum. `slots` has SUM_SLOTS.
FUNCTION int64_t group_sum(LOCAL int64_t* slots, int64_t own) {
  slots[thread_index()] = own;
  group_barrier();
  int64_t sum = 0;
  if (thread_index() < 16) {
    for (int i = thread_index(); i < GROUP_SIZE; i += 16) sum += slots[i];
    slots[GROUP_SIZE + thread_index()] = sum;
  }
  group_barrier();
  if (thread_index() == 0) {
    for (int i = 1; i < 16; ++i) sum += slots[GROUP_SIZE + i];
  }
  return sum;
}
