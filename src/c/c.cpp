#include "pixlane/c.h"

#include <algorithm>
#include <new>

#include "core/fail.h"
#include "pixlane/pixlane.h"

struct pixlane_pipeline {  // NOLINT(readability-identifier-naming): it is C's name.
  pixlane::Pipeline pipeline;
};

namespace {

using namespace pixlane;
using detail::fail;

thread_local std::string last_error;

template <class Work>
pixlane_status guarded(const Work& work) noexcept {
  const auto failed = [](pixlane_status status, const std::exception& error) {
    last_error = error.what();
    return status;
  };
  try {
    work();
    return PIXLANE_OK;
  } catch (const InvalidArgument& error) {
    return failed(PIXLANE_INVALID_ARGUMENT, error);
  } catch (const DecodeError& error) {
    return failed(PIXLANE_DECODE_ERROR, error);
  } catch (const LimitError& error) {
    return failed(PIXLANE_LIMIT_ERROR, error);
  } catch (const std::bad_alloc& error) {
    return failed(PIXLANE_LIMIT_ERROR, error);
  } catch (const FileError& error) {
    return failed(PIXLANE_FILE_ERROR, error);
  } catch (const DeviceError& error) {
    return failed(PIXLANE_DEVICE_ERROR, error);
  } catch (const std::exception& error) {
    return failed(PIXLANE_OTHER_ERROR, error);
  }
}

template <class T>
T* given(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("{} is null", name);
  return pointer;
}

PipelineOptions options_of(const char* device, int threads) {
  return {.device = device != nullptr ? device : "cpu", .threads = threads};
}

Source source_of(const pixlane_source* source) {
  const auto* data =
      static_cast<const std::byte*>(given(given(source, "source")->data, "the source's data"));
  if (source->height == 0) return std::span(data, source->bytes);
  if (source->height < 1 || source->width < 1 || source->channels < 1 || source->channels > 4) {
    fail("the source is {}x{} with {} channels; it must have pixels, of 1 to 4 channels",
         source->height, source->width, source->channels);
  }
  const Shape shape{source->height, source->width, static_cast<int>(source->channels)};
  const int64_t row = shape.bytes() / shape.height;
  const int64_t pitch = source->row_bytes != 0 ? source->row_bytes : row;
  if (pitch < row || std::cmp_less(source->bytes, row) ||
      std::cmp_less((source->bytes - row) / pitch, shape.height - 1)) {
    fail("{} bytes cannot hold {} rows of {} bytes that start {} apart", source->bytes,
         shape.height, row, pitch);
  }
  return ImageView(data, shape, {pitch, shape.channels, 1});
}

void describe(std::span<const Tensor> tensors, pixlane_tensor* out) {
  const auto set = [](std::span<char> text, std::string_view value) {
    if (value.size() >= text.size()) {
      fail("the name '{}' is longer than {} bytes", value, text.size() - 1);
    }
    std::fill(std::ranges::copy(value, text.begin()).out, text.end(), '\0');
  };
  for (const Tensor& tensor : tensors) {
    set(out->name, tensor.name);
    set(out->dtype, detail::word(tensor.dtype));
    out->axes = tensor.shape.size();
    std::fill(std::ranges::copy(tensor.shape, out->shape).out, std::end(out->shape), 0);
    out->bytes = static_cast<size_t>(tensor.bytes());
    ++out;
  }
}

}  // namespace

pixlane_status pixlane_load(const char* path, const char* device, int threads,
                            pixlane_pipeline** pipeline) {
  return guarded([&] {
    *given(pipeline, "pipeline") = nullptr;
    *pipeline =
        new pixlane_pipeline{Pipeline::load(given(path, "path"), options_of(device, threads))};
  });
}

pixlane_status pixlane_parse(const char* json, size_t bytes, const char* device, int threads,
                             pixlane_pipeline** pipeline) {
  return guarded([&] {
    *given(pipeline, "pipeline") = nullptr;
    *pipeline = new pixlane_pipeline{
        Pipeline::from_json({given(json, "json"), bytes}, options_of(device, threads))};
  });
}

void pixlane_free(pixlane_pipeline* pipeline) { delete pipeline; }

pixlane_status pixlane_shapes(const pixlane_pipeline* pipeline, const pixlane_source* source,
                              pixlane_tensor* outputs, size_t* count) {
  return guarded([&] {
    *given(count, "count") = 0;
    const Source input = source_of(source);
    const std::vector<Tensor> tensors =
        given(pipeline, "pipeline")->pipeline.output_shapes({&input, 1});
    describe(tensors, given(outputs, "outputs"));
    *count = tensors.size();
  });
}

pixlane_status pixlane_run(const pixlane_pipeline* pipeline, const pixlane_source* source,
                           pixlane_tensor* outputs, size_t count) {
  return guarded([&] {
    if (count == 0) fail("count is 0; it must be the number of outputs");
    std::vector<std::span<std::byte>> buffers;
    for (const pixlane_tensor& output : std::span(given(outputs, "outputs"), count)) {
      buffers.emplace_back(static_cast<std::byte*>(given(output.data, "an output's data")),
                           output.capacity);
    }
    describe(given(pipeline, "pipeline")->pipeline.outputs(source_of(source), buffers), outputs);
  });
}

const char* pixlane_last_error() { return last_error.c_str(); }
