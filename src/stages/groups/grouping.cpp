#include "stages/groups/grouping.h"

#include <algorithm>

namespace pixlane::detail {

std::vector<Grouping::Move> Grouping::moves_in() const {
  std::vector<Move> moves;
  for (int group = 0; group < groups(); ++group) {
    moves.push_back({first_of(group), size, part_of(group), 0});
    if (shares_alpha) moves.push_back({end, 1, part_of(group), size});
  }
  return moves;
}

std::vector<Grouping::Move> Grouping::moves_out() const {
  std::vector<Move> moves;
  for (int group = 0; group < groups(); ++group) {
    const int channel = begin + group * size;
    moves.push_back(
        {channel, std::min(size, end - channel), part_of(group), channel - first_of(group)});
  }
  if (shares_alpha) moves.push_back({end, 1, part_of(0), size});
  return moves;
}

std::vector<Grouping::Move> Grouping::moves_of_kept(int channels) const {
  std::vector<Move> moves;
  if (shares_alpha) return moves;
  const int first = groups() * group_channels();
  if (begin > 0) moves.push_back({0, begin, {first, begin}, 0});
  if (end < channels) moves.push_back({end, channels - end, {first + begin, channels - end}, 0});
  return moves;
}

}  // namespace pixlane::detail
