// The baseline of JPEG decoding: libjpeg-turbo alone, decoding a whole image. The benchmark loads
// this with ctypes, and gives it only files that are known to be good.
#include <dlfcn.h>

#include <cstddef>
#include <cstdio>
#include <vector>

// It needs <cstdio> first.
#include <jpeglib.h>

namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): it is a name.
#define FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(name)>(dlsym(handle, #name))
// NOLINTEND(bugprone-macro-parentheses)

/// One copy of the library. It must have the interface version of the headers.
struct Library {
  void* handle;
  FUNCTION(jpeg_std_error);
  FUNCTION(jpeg_CreateDecompress);
  FUNCTION(jpeg_mem_src);
  FUNCTION(jpeg_read_header);
  FUNCTION(jpeg_start_decompress);
  FUNCTION(jpeg_read_scanlines);
  FUNCTION(jpeg_destroy_decompress);
};

}  // namespace

/// `handle` is from `dlopen`. The result is never freed.
extern "C" [[gnu::visibility("default")]] const void* library_of(void* handle) {
  return new Library{handle};
}

extern "C" [[gnu::visibility("default")]] void decode_rgb(const void* functions,
                                                          const unsigned char* bytes, size_t size,
                                                          unsigned char* out) {
  const auto* const library = static_cast<const Library*>(functions);
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = library->jpeg_std_error(&errors);
  library->jpeg_create_decompress(&jpeg);
  library->jpeg_mem_src(&jpeg, bytes, size);
  library->jpeg_read_header(&jpeg, TRUE);
  jpeg.out_color_space = JCS_RGB;
  library->jpeg_start_decompress(&jpeg);
  std::vector<JSAMPROW> rows(jpeg.output_height);
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = out + y * jpeg.output_width * 3;
  while (jpeg.output_scanline < jpeg.output_height) {
    library->jpeg_read_scanlines(&jpeg, &rows[jpeg.output_scanline],
                                 jpeg.output_height - jpeg.output_scanline);
  }
  library->jpeg_destroy_decompress(&jpeg);
}
