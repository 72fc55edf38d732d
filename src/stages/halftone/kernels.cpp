#include "stages/halftone/kernels.h"

#include "stages/halftone/halftone_job.h"
#include "stages/kernels.h"

namespace pixlane::detail {

Families halftone_families() {
  const HalftoneKernels& all = halftone_kernels();
  return {&all.on_paper,     &all.look_up,    &all.gamut,        &all.screen,
          &all.wavefront,    &all.serpentine, &all.search_start, &all.search_gains,
          &all.search_sweep, &all.search_end, &all.quality};
}

const HalftoneKernels& halftone_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const HalftoneKernels* const all = new HalftoneKernels{
      {"put_on_paper", "stages/halftone/on_paper.cl", {}},
      {"look_up", "stages/halftone/look_up.cl", {}},
      {"gamut", "stages/halftone/gamut.cl", {}},
      {"screen", "stages/halftone/screen.cl", {}},
      {"wavefront",
       "stages/halftone/wavefront.cl",
       {{"DIFFUSES", {kRulePillow, kRuleGray, kRuleColour, kRuleStart}}}},
      {"serpentine", "stages/halftone/serpentine.cl", {}},
      {"search_start", "stages/halftone/search_start.cl", {}},
      {"search_gains", "stages/halftone/search_gains.cl", {}},
      {"search_sweep", "stages/halftone/search_sweep.cl", {}},
      {"search_end", "stages/halftone/search_end.cl", {}},
      {"quality", "stages/halftone/quality.cl", {}},
  };
  return *all;
}

}  // namespace pixlane::detail
