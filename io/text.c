#include "io/text.h"

#include "io/check.h"

#include <jansson.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

char *file_read_text(File *file, size_t *length) {
    char *text = check_memory(file->function, malloc(file->size + 1));
    bool ok = text && file_read(file, text, file->size, "text");
    if (ok && memchr(text, '\0', file->size))
        ok = file_fail(file, "has zero bytes, so it is UTF-16 or not text; save it as UTF-8");
    if (!ok) {
        free(text);
        return NULL;
    }
    text[file->size] = '\0';
    const char *from =
        text + (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0);
    for (*length = 0;; from += from[1] == '\n' ? 2 : 1) {
        size_t run = strcspn(from, "\r");
        memmove(text + *length, from, run);
        *length += run, from += run;
        if (!*from)
            break;
        text[(*length)++] = '\n';
    }
    text[*length] = '\0';
    return text;
}

bool is_utf8(const char *text) {
    json_t *checked = json_string(text);
    json_decref(checked);
    return checked != NULL;
}

ct_tensor ct_load_text(const char *path) {
    File file;
    size_t length;
    char *text = file_open(&file, "load_text", path) ? file_read_text(&file, &length) : NULL;
    file_close(&file);
    ct_tensor bytes = text ? ct_from_data(text, CT_DIMS((int64_t)length), CT_U8) : NULL;
    free(text);
    return bytes;
}
