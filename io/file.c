#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are written as they lie in memory");

enum { WRITE_CHUNK_ELEMENTS = 1 << 20 };

bool file_fail(const File *file, const char *format, ...) {
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    ct_set_error(CT_ERR_IO, "%s: %s %s", file->function, file->path, reason);
    return false;
}

static bool begin(File *file, const char *function, const char *path) {
    *file = (File){.function = function, .path = path};
    if (!path)
        ct_set_error(CT_ERR_ARGUMENT, "%s: the path is NULL", function);
    return path != NULL;
}

bool file_open(File *file, const char *function, const char *path) {
    if (!begin(file, function, path))
        return false;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return file_fail(file, "is not a regular file");
    if (!(file->stream = fopen(path, "rbe")) || fstat(fileno(file->stream), &status) != 0)
        return file_fail(file, "cannot be opened: %s", strerror(errno));
    file->size = (uint64_t)status.st_size;
    return true;
}

bool file_read(File *file, void *out, uint64_t bytes, const char *what) {
    if (fread(out, 1, bytes, file->stream) == bytes)
        return true;
    return ferror(file->stream) ? file_fail(file, "cannot be read: %s", strerror(errno))
                                : file_fail(file, "is cut off inside its %s", what);
}

bool file_read_little_endian(File *file, int bytes, uint64_t *value, const char *what) {
    *value = 0;
    return file_read(file, value, (uint64_t)bytes, what);
}

bool count_bytes(ct_dims shape, ct_dtype dtype, uint64_t *bytes) {
    *bytes = ct_dtype_size(dtype);
    for (int d = 0; d < shape.count; d++)
        if (__builtin_mul_overflow(*bytes, (uint64_t)shape.at[d], bytes))
            return false;
    return true;
}

void swap_bytes(void *values, size_t bytes, size_t size) {
    for (uint8_t *value = values, *end = value + bytes; size > 1 && value < end; value += size) {
        for (uint8_t *low = value, *high = value + size - 1; low < high; low++, high--) {
            uint8_t byte = *low;
            *low = *high, *high = byte;
        }
    }
}

ct_tensor file_read_tensor(File *file, ct_dims shape, ct_dtype dtype, bool big_endian) {
    uint64_t bytes;
    count_bytes(shape, dtype, &bytes);
    ct_device device = ct_current_device();
    if (device == CT_META)
        return ct_empty(shape, dtype);
    CT_SCOPED;
    ct_tensor t = ct_set_device(CT_CPU) ? NULL : ct_empty(shape, dtype);
    uint8_t *data = ct_set_device(device) ? NULL : ct_data(t);
    if (!data || !file_read(file, data, bytes, "values"))
        return NULL;
    if (big_endian)
        swap_bytes(data, bytes, ct_dtype_size(dtype));
    for (uint64_t i = 0; dtype == CT_BOOL && i < bytes; i++)
        data[i] = data[i] != 0;
    return ct_escape(ct_to(t, device));
}

void file_close(File *file) {
    if (file->stream)
        fclose(file->stream);
}

static bool cannot_write(const File *file) {
    return file_fail(file, "cannot be written: %s", strerror(errno));
}

static int open_temporary(File *file, mode_t mode) {
    static _Atomic unsigned serial;
    int descriptor = -1;
    const char *slash = strrchr(file->target, '/');
    int folder_length = slash ? (int)(slash + 1 - file->target) : 0;
    do {
        free(file->temporary);
        if (asprintf(&file->temporary, "%.*s.cotan-%ld-%u.tmp", folder_length, file->target, (long)getpid(),
                     serial++) < 0) {
            file->temporary = NULL;
            return -1;
        }
        descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

/* An existing file keeps its permissions, and a link to it stays a link. */
bool file_create(File *file, const char *function, const char *path) {
    if (!begin(file, function, path))
        return false;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return file_fail(file, "is not a regular file");
    if ((exists && access(path, W_OK) != 0) || !(file->target = exists ? realpath(path, NULL) : strdup(path)))
        return cannot_write(file);
    int descriptor = open_temporary(file, exists ? 0600 : 0666);
    if (descriptor >= 0 && (!exists || fchmod(descriptor, old.st_mode & 0777) == 0) &&
        (file->stream = fdopen(descriptor, "wb")))
        return true;
    cannot_write(file);
    if (descriptor >= 0) {
        close(descriptor);
        unlink(file->temporary);
    }
    return false;
}

bool file_write(File *file, const void *data, size_t bytes) {
    return fwrite(data, 1, bytes, file->stream) == bytes || cannot_write(file);
}

bool file_write_little_endian(File *file, int bytes, uint64_t value) {
    return file_write(file, &value, (size_t)bytes);
}

/* A view is made contiguous a piece at a time, since an expanded one may be far larger than its storage. */
bool file_write_tensor(File *file, ct_tensor t) {
    CT_SCOPED;
    ct_set_grad_enabled(false);
    int64_t numel = ct_numel(t), rows = numel > WRITE_CHUNK_ELEMENTS ? ct_size(t, 0) : 0;
    if (rows == 0) {
        const void *data = ct_data(ct_contiguous(ct_to(t, CT_CPU)));
        return data && file_write(file, data, (size_t)numel * ct_dtype_size(ct_dtype_of(t)));
    }
    int64_t rows_at_once = WRITE_CHUNK_ELEMENTS / (numel / rows);
    for (int64_t row = 0; row < rows; row += rows_at_once ? rows_at_once : 1) {
        ct_tensor piece = rows_at_once ? ct_slice(t, 0, row, row + rows_at_once, 1) : ct_select(t, 0, row);
        if (!piece || !file_write_tensor(file, piece))
            return false;
        ct_release(piece);
    }
    return true;
}

/* Makes the new name survive a power cut. Not every file system can, and the file is whole either way. */
static void sync_folder(char *path) {
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

ct_status file_finish(File *file, bool ok) {
    if (file->stream) {
        ok =
            ok && ((fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0) ||
                   cannot_write(file));
        bool closed = fclose(file->stream) == 0;
        ok = ok && ((closed && rename(file->temporary, file->target) == 0) || cannot_write(file));
        if (ok)
            sync_folder(file->target);
        else
            unlink(file->temporary);
    }
    free(file->target);
    free(file->temporary);
    return ok ? CT_OK : ct_error_code();
}
