/* An entry is a gzip file, for the sake of its checksum. It holds the code's length, the key and the code. */
#include "kernels/cache.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { LARGEST_CODE = 1 << 28, NAME_BYTES = 32 };

/* Code is run from here, so nobody else may be able to write to it. */
static bool entry_path(const char *key, char *path) {
    const char *base = secure_getenv("XDG_CACHE_HOME"), *below = "";
    if (!base || base[0] != '/')
        base = secure_getenv("HOME"), below = "/.cache";
    if (!base || strlen(base) > PATH_MAX - 2 * NAME_BYTES)
        return false;
    int length = sprintf(path, "%s%s", base, below);
    mkdir(path, S_IRWXU);
    length += sprintf(path + length, "/cotan");
    mkdir(path, S_IRWXU);
    struct stat folder;
    if (stat(path, &folder) != 0 || !S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() ||
        folder.st_mode & (S_IWGRP | S_IWOTH))
        return false;
    sprintf(path + length, "/%08lx.gz", crc32_z(0, (const Bytef *)key, strlen(key)));
    return true;
}

static void *read_entry(gzFile file, const char *key, size_t *bytes) {
    size_t key_bytes = strlen(key) + 1;
    if (gzfread(bytes, sizeof *bytes, 1, file) != 1 || *bytes > LARGEST_CODE || gzdirect(file))
        return NULL;
    /* Asking for a byte more makes zlib reach the checksum. */
    char *entry = malloc(key_bytes + *bytes + 1);
    int error = Z_OK;
    if (entry && gzfread(entry, 1, key_bytes + *bytes + 1, file) == key_bytes + *bytes &&
        (gzerror(file, &error), error == Z_OK) && memcmp(entry, key, key_bytes) == 0)
        return memmove(entry, entry + key_bytes, *bytes);
    free(entry);
    return NULL;
}

void *cache_load(const char *key, size_t *bytes) {
    char path[PATH_MAX];
    gzFile file = entry_path(key, path) ? gzopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    void *code = read_entry(file, key, bytes);
    gzclose(file);
    return code;
}

/* The entry appears whole or not at all, so processes may race. */
void cache_store(const char *key, const void *code, size_t bytes) {
    char path[PATH_MAX], temporary[PATH_MAX + NAME_BYTES];
    if (!entry_path(key, path))
        return;
    sprintf(temporary, "%s.%ld.tmp", path, (long)gettid());
    gzFile file = gzopen(temporary, "wb1e");
    if (!file)
        return;
    bool written = gzfwrite(&bytes, sizeof bytes, 1, file) && gzfwrite(key, strlen(key) + 1, 1, file) &&
                   gzfwrite(code, bytes, 1, file);
    if (gzclose(file) != Z_OK || !written || rename(temporary, path) != 0)
        unlink(temporary);
}
