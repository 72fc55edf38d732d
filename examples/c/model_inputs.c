/* Runs a recipe on a picture, and writes each output's values to a file in the working folder.
 *
 *     model_inputs recipe.json picture.jpg
 */
#include <pixlane/c.h>
#include <stdio.h>
#include <stdlib.h>

static void check(pixlane_status status) {
  if (status == PIXLANE_OK) return;
  fprintf(stderr, "%s\n", pixlane_last_error());
  exit(1);
}

static void require(int has_worked, const char* name) {
  if (has_worked) return;
  perror(name);
  exit(1);
}

/* A server would have these bytes from its request. */
static pixlane_source read_picture(const char* path) {
  FILE* file = fopen(path, "rb");
  require(file != NULL && fseek(file, 0, SEEK_END) == 0 && ftell(file) >= 0, path);
  const size_t bytes = (size_t)ftell(file);
  void* data = malloc(bytes + 1);
  require(data != NULL && fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, bytes, file) == bytes, path);
  fclose(file);
  return (pixlane_source){.data = data, .bytes = bytes};
}

static void write_output(const pixlane_tensor* output, size_t number) {
  char path[32];
  snprintf(path, sizeof path, "output%zu.bin", number);
  FILE* file = fopen(path, "wb");
  require(file != NULL && fwrite(output->data, 1, output->bytes, file) == output->bytes && fclose(file) == 0, path);
  printf("%s: %s %s", path, output->name, output->dtype);
  for (size_t axis = 0; axis < output->axes; ++axis) printf(" %lld", (long long)output->shape[axis]);
  printf("\n");
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s RECIPE PICTURE\n", argv[0]);
    return 2;
  }
  pixlane_pipeline* pipeline = NULL;
  check(pixlane_load(argv[1], NULL, 1, &pipeline));
  const pixlane_source source = read_picture(argv[2]);

  pixlane_tensor outputs[PIXLANE_MAX_OUTPUTS];
  size_t count = 0;
  check(pixlane_shapes(pipeline, &source, outputs, &count));
  for (size_t i = 0; i < count; ++i) {
    outputs[i].capacity = outputs[i].bytes;
    outputs[i].data = malloc(outputs[i].bytes);
    require(outputs[i].data != NULL, outputs[i].name);
  }
  check(pixlane_run(pipeline, &source, outputs, count));

  for (size_t i = 0; i < count; ++i) {
    write_output(&outputs[i], i);
    free(outputs[i].data);
  }
  free((void*)source.data);
  pixlane_free(pipeline);
  return 0;
}
