/* Named tensors with text metadata, as a safetensors file holds them. */
#ifndef COTAN_ARCHIVE_H
#define COTAN_ARCHIVE_H

#include <cotan/types.h>

CT_BEGIN_API

typedef struct ct_archive ct_archive;

ct_archive *ct_archive_new(void); /* NULL on failure */
void ct_archive_free(ct_archive *archive);

/* Names are UTF-8, and each is added once. The archive shares t's storage, but not its tape. */
CT_MUST_USE ct_status ct_archive_add(ct_archive *archive, const char *name, ct_tensor t);
ct_tensor ct_archive_get(const ct_archive *archive, const char *name); /* a new handle in the current scope */
bool ct_archive_has(const ct_archive *archive, const char *name);
int ct_archive_count(const ct_archive *archive);
const char *ct_archive_name(const ct_archive *archive, int index); /* NULL past the last */

CT_MUST_USE ct_status ct_archive_set_metadata(ct_archive *archive, const char *key, const char *value);
const char *ct_archive_metadata(const ct_archive *archive, const char *key); /* NULL if there is none */
const char *ct_archive_metadata_key(const ct_archive *archive, int index);   /* NULL past the last */

/* Saving is atomic: after a failure or a crash, an older file at path is still whole. */
CT_MUST_USE ct_status ct_save_safetensors(const char *path, const ct_archive *archive);
ct_archive *ct_load_safetensors(const char *path); /* NULL on failure */

CT_END_API

#endif
