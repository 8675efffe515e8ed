/* A checkpoint is a safetensors file whose names docs/training.md lists. */
#include "nn/state.h"

#include <string.h>

#define VERSION_KEY "cotan_checkpoint"
#define VERSION "1"

static bool is_given(const State *state, const Entry *entry) {
    return ct_archive_has(state->file, entry->name) && !is_left_out(state, entry->name);
}

/* The first of a tied parameter's names that the file gives, or else the first that it should. */
static const Entry *named_in_file(const State *state, const ct_model *model, const Entry *tied) {
    const Entry *missing = NULL;
    for (const Entry *entry = model->entries; entry < model->entries + model->count; entry++) {
        if (entry->owner == tied->owner && is_given(state, entry))
            return entry;
        if (entry->owner == tied->owner && !missing && !is_left_out(state, entry->name))
            missing = entry;
    }
    return missing ? missing : tied;
}

static void check_tied(State *state, const char *name, const char *first_name) {
    CT_SCOPED;
    ct_tensor own = state_claim(state, name), other = ct_archive_get(state->file, first_name);
    if (!equal_dims(ct_shape(own), ct_shape(other)) ||
        (ct_device_of(own) != CT_META && !ct_allclose(own, other, (ct_tolerance){0, 0, true}, NULL)))
        state_misfit(state, DIFFERENT, "%s and %s, which are tied", first_name, name);
}

/* A GPU with a fault to report would ignore the writes. */
static void check_device(State *state, const ct_model *model) {
    if (state->pass == CHECKING && model->count > 0)
        state->failed |= ct_synchronize(ct_device_of(model->entries[0].value)) != CT_OK;
}

static void describe_bare_model(State *state, const void *subject) {
    const ct_model *model = subject;
    check_device(state, model);
    for (const Entry *entry = model->entries; !state->failed && entry < model->entries + model->count;
         entry++) {
        const Entry *first =
            state->pass == SAVING || !entry->is_tied ? entry : named_in_file(state, model, entry);
        if (entry == first)
            state_tensor(state, (Name){entry->name}, entry->value);
        else if (state->pass == CHECKING && is_given(state, entry))
            check_tied(state, entry->name, first->name);
    }
}

static void describe_training(State *state, const void *subject) {
    const ct_training *training = subject;
    /* First, since it is the one part whose loading takes memory, and so may fail. */
    if (training->metrics)
        describe_metrics(state, training->metrics);
    const ct_model *model = training->model;
    check_device(state, model);
    for (int i = 0; i < model->count; i++)
        if (model->entries[i].owner == i)
            state_tensor(state, (Name){"model.", model->entries[i].name}, model->entries[i].value);
    if (training->optimizer)
        describe_optimizer(state, training->optimizer);
    /* A frozen parameter must not get a gradient that was saved before it froze. */
    for (int i = 0; state->pass == LOADING && i < model->parameter_count; i++)
        if (!ct_is_variable(parameter_entry(model, i)->handle))
            ct_zero_grad(parameter_entry(model, i)->value);
    if (training->batches)
        describe_batches(state, training->batches);
    for (int i = 0; i < training->extra_count; i++) {
        char number[16];
        snprintf(number, sizeof number, "%d", i);
        state_tensor(state, (Name){"extras.", number}, training->extras[i]);
        /* A number or an expanded view could not be loaded. */
        if (state->pass == CHECKING && !state->failed && ct_assign(training->extras[i], training->extras[i]))
            state->failed = ct_set_error(ct_error_code(), "%s: extra %d: %s", state->function, i, ct_error());
    }
    if (training->optimizer || training->batches) {
        ct_random_state random = ct_get_random_state();
        uint64_t words[] = {random.seed, random.counter};
        state_numbers(state, (Name){"random"}, words, 2, CT_U64);
        ct_set_random_state((ct_random_state){words[0], words[1]});
    }
}

ct_archive *ct_model_state(const ct_model *model) {
    return check_object("model_state", model, "model") ? state_save("model_state", describe_bare_model, model)
                                                       : NULL;
}

/* Takes over the archive. */
static ct_status save(const char *path, ct_archive *archive, const char *key, const char *value) {
    ct_status status = ct_archive_set_metadata(archive, key, value);
    status = status ? status : ct_save_safetensors(path, archive);
    ct_archive_free(archive);
    return status;
}

/* Hugging Face's loaders want to be told whose layout the tensors have. */
ct_status ct_model_save(const ct_model *model, const char *path) {
    return save(path, ct_model_state(model), "format", "pt");
}

static bool check_training(const char *function, const ct_training *training) {
    if (training->extra_count < 0 || (training->extra_count > 0 && !training->extras))
        return !ct_set_error(CT_ERR_ARGUMENT, "%s: %d is not a number of extras, or they are NULL", function,
                             training->extra_count);
    return check_object(function, training->model, "model");
}

ct_status ct_save_checkpoint(const char *path, ct_training training) {
    if (!check_training("save_checkpoint", &training))
        return ct_error_code();
    return save(path, state_save("save_checkpoint", describe_training, &training), VERSION_KEY, VERSION);
}

static bool check_version(const char *function, const ct_archive *file) {
    const char *version = ct_archive_metadata(file, VERSION_KEY);
    if (!version)
        ct_set_error(CT_ERR_IO, "%s: the file is not a checkpoint; ct_model_load reads a model alone",
                     function);
    else if (strcmp(version, VERSION) != 0)
        ct_set_error(CT_ERR_IO, "%s: the checkpoint has version %.20s, and this cotan reads up to " VERSION,
                     function, version);
    return version && strcmp(version, VERSION) == 0;
}

/* A checkpoint's model, under its own names. NULL on failure. */
static ct_archive *model_in(const ct_archive *checkpoint) {
    ct_archive *state = ct_archive_new();
    for (int i = 0; state && i < ct_archive_count(checkpoint); i++) {
        CT_SCOPED;
        const char *name = ct_archive_name(checkpoint, i);
        if (strncmp(name, "model.", strlen("model.")) == 0 &&
            ct_archive_add(state, name + strlen("model."), ct_archive_get(checkpoint, name))) {
            ct_archive_free(state);
            return NULL;
        }
    }
    return state;
}

ct_status ct_model_load_state(ct_model *model, const ct_archive *state, const char *except) {
    const char *function = "model_load";
    if (!check_object(function, model, "model") || !check_object(function, state, "state"))
        return ct_error_code();
    if (!ct_archive_metadata(state, VERSION_KEY))
        return state_load(function, state, except, describe_bare_model, model);
    ct_archive *own = check_version(function, state) ? model_in(state) : NULL;
    ct_status status = own ? state_load(function, own, except, describe_bare_model, model) : ct_error_code();
    ct_archive_free(own);
    return status;
}

ct_status ct_model_load(ct_model *model, const char *path, const char *except) {
    ct_archive *state = ct_load_safetensors(path);
    ct_status status = ct_model_load_state(model, state, except);
    ct_archive_free(state);
    return status;
}

ct_status ct_load_checkpoint(const char *path, ct_training training) {
    const char *function = "load_checkpoint";
    ct_archive *file = check_training(function, &training) ? ct_load_safetensors(path) : NULL;
    char except[96];
    snprintf(except, sizeof except, "%s|%s|%s|%s|%s", training.optimizer ? "" : "optimizer.*",
             training.batches ? "" : "batches.*", training.metrics ? "" : "metrics.*",
             training.extra_count ? "" : "extras.*", training.optimizer || training.batches ? "" : "random");
    ct_status status = file && check_version(function, file)
                           ? state_load(function, file, except, describe_training, &training)
                           : ct_error_code();
    ct_archive_free(file);
    return status;
}
