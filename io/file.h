/* Reading and writing the files that hold tensors. Every failure sets an error that names the function and
 * the path. */
#pragma once

#include <cotan/cotan.h>

typedef struct {
    const char *function, *path;
    FILE *stream;
    uint64_t size;            /* of a file being read */
    char *target, *temporary; /* of a file being written */
} File;

/* Sets CT_ERR_IO with "function: path reason", and returns false. */
bool file_fail(const File *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Only a regular file will do, since its size is what bounds every allocation. */
bool file_open(File *file, const char *function, const char *path);
bool file_read(File *file, void *out, uint64_t bytes, const char *what);
bool file_read_little_endian(File *file, int bytes, uint64_t *value, const char *what);
/* Reads row-major values, which the caller has checked against the size. The tensor is on the current
 * device. */
ct_tensor file_read_tensor(File *file, ct_dims shape, ct_dtype dtype, bool big_endian);
void file_close(File *file);

/* Writes go to a temporary file beside the target. file_finish moves it into place if ok, and removes it if
 * not. */
bool file_create(File *file, const char *function, const char *path);
bool file_write(File *file, const void *data, size_t bytes);
bool file_write_little_endian(File *file, int bytes, uint64_t value);
bool file_write_tensor(File *file, ct_tensor t); /* row-major and little-endian */
ct_status file_finish(File *file, bool ok);

/* False if it overflows. */
bool count_bytes(ct_dims shape, ct_dtype dtype, uint64_t *bytes);
void swap_bytes(void *values, size_t bytes, size_t size);
