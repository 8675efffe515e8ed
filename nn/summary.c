#include "nn/model.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

ct_status ct_model_print(FILE *out, const ct_model *model) {
    if (!check_object("model_print", model, "model") || !check_object("model_print", out, "stream"))
        return ct_error_code();
    int name_width = 0, shape_width = 0;
    for (const Entry *entry = model->entries; entry < model->entries + model->count; entry++) {
        int name = (int)strlen(entry->name), shape = (int)strlen(SHAPE_STRING(entry->value));
        name_width = name > name_width ? name : name_width,
        shape_width = shape > shape_width ? shape : shape_width;
    }
    int64_t trained = 0, frozen = 0, bytes = 0;
    for (const Entry *entry = model->entries; entry < model->entries + model->count; entry++) {
        const Entry *owner = &model->entries[entry->owner];
        const int64_t numel = ct_numel(entry->value);
        const bool is_frozen = !entry->is_buffer && !ct_is_variable(entry->handle);
        fprintf(out, "%-*s  %-4s  %-*s  %10" PRId64 "%s%s%s\n", name_width, entry->name,
                ct_dtype_name(ct_dtype_of(entry->value)), shape_width, SHAPE_STRING(entry->value), numel,
                entry->is_buffer ? "  buffer"
                : is_frozen      ? "  frozen"
                                 : "",
                owner == entry ? "" : "  tied to ", owner == entry ? "" : owner->name);
        if (owner != entry)
            continue;
        bytes += numel * (int64_t)ct_dtype_size(ct_dtype_of(entry->value));
        *(is_frozen ? &frozen : &trained) += entry->is_buffer ? 0 : numel;
    }
    fprintf(out, "%" PRId64 " parameters, of which %" PRId64 " are frozen; %" PRId64 " bytes\n",
            trained + frozen, frozen, bytes);
    return fflush(out) || ferror(out)
               ? ct_set_error(CT_ERR_IO, "model_print: cannot write: %s", strerror(errno))
               : CT_OK;
}
