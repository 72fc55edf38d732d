// All of Pixlane's public interface.
#pragma once

#include "pixlane/devices.h"
#include "pixlane/error.h"
#include "pixlane/files.h"
#include "pixlane/image.h"
#include "pixlane/jobs.h"
#include "pixlane/kernel.h"
#include "pixlane/loader.h"
#include "pixlane/mesh.h"
#include "pixlane/operators.h"
#include "pixlane/paths.h"
#include "pixlane/pipeline.h"
#include "pixlane/runtime.h"
