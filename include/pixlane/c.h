/* Pixlane for C and for languages that call C: run a recipe into your own buffers.
 *
 * Link with -lpixlane_c. Any number of threads may use one pipeline at once. */
#ifndef PIXLANE_C_H
#define PIXLANE_C_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PIXLANE_API __attribute__((visibility("default")))

enum { PIXLANE_MAX_OUTPUTS = 16, PIXLANE_MAX_AXES = 5, PIXLANE_NAME_BYTES = 64 };

typedef enum pixlane_status {
  PIXLANE_OK = 0,
  PIXLANE_INVALID_ARGUMENT = 1,
  PIXLANE_DECODE_ERROR = 2, /* The picture is damaged, or is of no known format. */
  PIXLANE_LIMIT_ERROR = 3,  /* It or an output is too large, or memory has run out. */
  PIXLANE_FILE_ERROR = 4,
  PIXLANE_DEVICE_ERROR = 5,
  PIXLANE_OTHER_ERROR = 6
} pixlane_status;

typedef struct pixlane_pipeline pixlane_pipeline;

/* A file's bytes if `height` is 0. Otherwise rows of uint8 pixels: gray, RGB or RGBA. */
typedef struct pixlane_source {
  const void* data;
  size_t bytes;
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t row_bytes; /* From one row to the next, or 0 if they have no gaps. */
} pixlane_source;

/* A contiguous array. You set `data` and `capacity`, and Pixlane sets the rest. */
typedef struct pixlane_tensor {
  void* data; /* It is in the host's memory, and aligned for `dtype`. */
  size_t capacity;
  char name[PIXLANE_NAME_BYTES];
  char dtype[16]; /* Such as "float32", "float16", "bfloat16", "uint8", "int32" or "int64". */
  size_t axes;
  int64_t shape[PIXLANE_MAX_AXES];
  size_t bytes;
} pixlane_tensor;

/* Each makes a pipeline, from a recipe's file or its JSON. `device` is null for the CPU, or such as
 * "cuda:0". `threads` is the most that one call uses, or 0 for the default. */
PIXLANE_API pixlane_status pixlane_load(const char* path, const char* device, int threads,
                                        pixlane_pipeline** pipeline);
PIXLANE_API pixlane_status pixlane_parse(const char* json, size_t bytes, const char* device,
                                         int threads, pixlane_pipeline** pipeline);
/* It does nothing with null. */
PIXLANE_API void pixlane_free(pixlane_pipeline* pipeline);

/* Describes a source's outputs from its header, and sets `count`. `outputs` must have room for
 * PIXLANE_MAX_OUTPUTS. Their number and order are the same for every source. */
PIXLANE_API pixlane_status pixlane_shapes(const pixlane_pipeline* pipeline,
                                          const pixlane_source* source, pixlane_tensor* outputs,
                                          size_t* count);
/* Fills each output's `data`, and describes it as `pixlane_shapes` does. It fails before it writes
 * anything if a `capacity` is too small. After other failures the values are unspecified. */
PIXLANE_API pixlane_status pixlane_run(const pixlane_pipeline* pipeline,
                                       const pixlane_source* source, pixlane_tensor* outputs,
                                       size_t count);

/* The message of this thread's last failure. It is valid until the thread's next failure. */
PIXLANE_API const char* pixlane_last_error(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
