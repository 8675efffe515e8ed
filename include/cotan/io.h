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

CT_END_API

#endif
