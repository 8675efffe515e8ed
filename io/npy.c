/* NumPy's .npy: a magic string, a version, the header's length, a Python dict literal, then the values. */
#include "io/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = sizeof MAGIC - 1, LONGEST_HEADER = 65535, ALIGNMENT = 64 };

static const char *const codes[CT_F64 + 1] = {
    [CT_BOOL] = "b1", [CT_U8] = "u1",  [CT_I8] = "i1",  [CT_U16] = "u2", [CT_I16] = "i2", [CT_U32] = "u4",
    [CT_I32] = "i4",  [CT_U64] = "u8", [CT_I64] = "i8", [CT_F16] = "f2", [CT_F32] = "f4", [CT_F64] = "f8"};

typedef struct {
    char descr[32];
    int fortran_order; /* -1 until it is read */
    ct_dims shape;     /* likewise its count */
} Header;

static bool consume(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    bool found = strncmp(*at, token, strlen(token)) == 0;
    *at += found ? strlen(token) : 0;
    return found;
}

static bool read_string(const char **at, char *text, size_t room) {
    const char *quote = consume(at, "'") ? "'" : consume(at, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(*at, quote) : room;
    if (length >= room)
        return false;
    snprintf(text, room, "%.*s", (int)length, *at);
    *at += length;
    return consume(at, quote);
}

static bool read_shape(const char **at, ct_dims *shape) {
    shape->count = 0;
    if (!consume(at, "("))
        return false;
    for (bool more = true; !consume(at, ")"); more = consume(at, ",")) {
        if (!more || **at < '0' || **at > '9' || shape->count == CT_MAX_RANK)
            return false;
        errno = 0;
        shape->at[shape->count++] = strtoll(*at, (char **)at, 10);
        if (errno)
            return false;
        consume(at, "L"); /* written by Python 2 */
    }
    return true;
}

static bool read_entry(const char **at, Header *header) {
    char key[16];
    if (!read_string(at, key, sizeof key) || !consume(at, ":"))
        return false;
    if (strcmp(key, "descr") == 0)
        return read_string(at, header->descr, sizeof header->descr);
    if (strcmp(key, "shape") == 0)
        return read_shape(at, &header->shape);
    header->fortran_order = consume(at, "True");
    return strcmp(key, "fortran_order") == 0 && (header->fortran_order || consume(at, "False"));
}

static bool parse_header(const char *at, Header *header) {
    *header = (Header){.fortran_order = -1, .shape.count = -1};
    if (!consume(&at, "{"))
        return false;
    for (bool more = true; !consume(&at, "}"); more = consume(&at, ","))
        if (!more || !read_entry(&at, header))
            return false;
    return header->descr[0] && header->fortran_order >= 0 && header->shape.count >= 0;
}

static bool read_header(File *file, Header *header) {
    char start[MAGIC_BYTES + 2];
    uint64_t length;
    if (!file_read(file, start, sizeof start, "header"))
        return false;
    if (memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return file_fail(file, "is not a .npy file%s",
                         memcmp(start, "PK", 2) == 0 ? ", but a zip archive such as .npz; unzip it" : "");
    int version = (unsigned char)start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return file_fail(file, "has format version %d; versions 1 to 3 are known", version);
    if (!file_read_little_endian(file, version == 1 ? 2 : 4, &length, "header"))
        return false;
    if (length > LONGEST_HEADER)
        return file_fail(file, "has a header of %" PRIu64 " bytes; the limit is %d", length, LONGEST_HEADER);
    char text[LONGEST_HEADER + 1];
    if (!file_read(file, text, length, "header"))
        return false;
    text[length] = '\0';
    return parse_header(text, header) ||
           file_fail(file, "does not describe a plain array of up to %d dims: %.*s", CT_MAX_RANK,
                     (int)strcspn(text, "}\n") + 1, text);
}

static ct_dtype dtype_for(const char *descr) {
    descr += strchr("<>|=", *descr) != NULL;
    for (ct_dtype dtype = CT_BOOL; dtype <= CT_F64; dtype++)
        if (codes[dtype] && strcmp(descr, codes[dtype]) == 0)
            return dtype;
    return CT_NO_DTYPE;
}

static ct_tensor read_values(File *file, const Header *header) {
    ct_dtype dtype = dtype_for(header->descr);
    uint64_t bytes, present = file->size - (uint64_t)ftello(file->stream);
    if (!dtype) {
        file_fail(file, "holds '%s' values; only bools, integers and floats of up to 64 bits can be read",
                  header->descr);
        return NULL;
    }
    /* Like NumPy, this ignores what follows the array. */
    if (!count_bytes(header->shape, dtype, &bytes) || bytes > present) {
        file_fail(file, "is cut off: its shape needs more than the %" PRIu64 " bytes of values that it holds",
                  present);
        return NULL;
    }
    ct_dims stored = header->shape, order = header->shape;
    for (int d = 0; d < stored.count; d++) {
        order.at[d] = header->fortran_order ? stored.count - 1 - d : d;
        stored.at[d] = header->shape.at[order.at[d]];
    }
    CT_SCOPED;
    return ct_escape(ct_permute(file_read_tensor(file, stored, dtype, header->descr[0] == '>'), order));
}

ct_tensor ct_load_npy(const char *path) {
    File file;
    Header header = {0};
    ct_tensor result = file_open(&file, "load_npy", path) && read_header(&file, &header)
                           ? read_values(&file, &header)
                           : NULL;
    file_close(&file);
    return result;
}

/* Spaces and a newline pad the header, so that the values start aligned. */
static bool write_header(File *file, ct_dims shape, ct_dtype dtype) {
    char text[6 * ALIGNMENT];
    int length = snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                          ct_dtype_size(dtype) == 1 ? '|' : '<', codes[dtype]);
    for (int d = 0; d < shape.count; d++)
        length +=
            snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64, d ? ", " : "", shape.at[d]);
    length += snprintf(text + length, sizeof text - (size_t)length, "%s), }", shape.count == 1 ? "," : "");
    length += snprintf(text + length, sizeof text - (size_t)length, "%*s\n",
                       ALIGNMENT - 1 - (MAGIC_BYTES + 4 + length) % ALIGNMENT, "");
    return file_write(file, MAGIC "\1\0", MAGIC_BYTES + 2) &&
           file_write_little_endian(file, 2, (uint64_t)length) && file_write(file, text, (size_t)length);
}

ct_status ct_save_npy(const char *path, ct_tensor t) {
    ct_dtype dtype = ct_dtype_of(t);
    if (!dtype)
        return ct_error_code();
    if (!codes[dtype])
        return ct_set_error(CT_ERR_DTYPE, "save_npy: NumPy has no %s; cast it to f32, or use safetensors",
                            ct_dtype_name(dtype));
    File file;
    return file_finish(&file, file_create(&file, "save_npy", path) &&
                                  write_header(&file, ct_shape(t), dtype) && file_write_tensor(&file, t));
}
