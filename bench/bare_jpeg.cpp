// The floor of the main job: libjpeg-turbo alone, decoding a whole image. The benchmark loads this
// with ctypes, and gives it only files that are known to be good.
#include <cstddef>
#include <cstdio>
#include <vector>

// It needs <cstdio> first.
#include <jpeglib.h>

extern "C" [[gnu::visibility("default")]] void decode_rgb(const unsigned char* bytes, size_t size,
                                                          unsigned char* out) {
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, bytes, size);
  jpeg_read_header(&jpeg, TRUE);
  jpeg.out_color_space = JCS_RGB;
  jpeg_start_decompress(&jpeg);
  std::vector<JSAMPROW> rows(jpeg.output_height);
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = out + y * jpeg.output_width * 3;
  while (jpeg.output_scanline < jpeg.output_height) {
    jpeg_read_scanlines(&jpeg, &rows[jpeg.output_scanline],
                        jpeg.output_height - jpeg.output_scanline);
  }
  jpeg_destroy_decompress(&jpeg);
}
