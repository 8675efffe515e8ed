/* Files and text. */
#ifndef COTAN_IO_H
#define COTAN_IO_H

#include <cotan/types.h>
#include <stdio.h>

CT_BEGIN_API

/* Prints the values as NumPy's print does: past 1,000 elements, the edges only. */
ct_status ct_print(FILE *out, ct_tensor t);

/* Reads an IDX file, the format of MNIST, gzipped or not. The result has the file's shape and dtype. */
ct_tensor ct_load_idx(const char *path);

/* A text file's bytes as a u8 vector, without a byte-order mark, and with "\n" for every line ending. */
ct_tensor ct_load_text(const char *path);

/* NumPy's .npy. Loading takes versions 1 to 3, either byte order, and Fortran order. Saving is atomic: after
 * a failure or a crash, an older file at path is still whole. The format has no bf16. */
ct_tensor ct_load_npy(const char *path);
CT_MUST_USE ct_status ct_save_npy(const char *path, ct_tensor t);

CT_END_API

#endif
