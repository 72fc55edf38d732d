// In the wheel, libtiff is linked to this file in place of JBIG-KIT, which is under the GPL.
//
// Debian's libtiff does not load unless these ten names are defined. Pixlane refuses a JBIG file
// before libtiff decodes it, and never writes one. If a decode did get here, it would fail.
// The functions read none of their arguments, so they declare none.

extern "C" {

void jbg_dec_init() {}
int jbg_newlen() { return 0; }
int jbg_dec_in() { return -1; }  // libtiff takes anything but 0 as an error.
const char* jbg_strerror() { return "this build of libtiff has no JBIG codec"; }
void jbg_dec_free() {}

// libtiff calls these only after a decode that succeeded, or to write. They cannot report an error.
void jbg_dec_getsize() { __builtin_trap(); }
void jbg_dec_getimage() { __builtin_trap(); }
void jbg_enc_init() { __builtin_trap(); }
void jbg_enc_out() { __builtin_trap(); }
void jbg_enc_free() { __builtin_trap(); }

}  // extern "C"
