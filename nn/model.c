/* A list of named parameters. */
#include "io/check.h"

#include <string.h>

typedef struct {
    char *name;
    ct_tensor tensor;
} Parameter;

struct ct_model {
    Parameter *parameters;
    int count, capacity;
};

ct_model *ct_model_new(void) {
    return check_memory("model_new", calloc(1, sizeof(ct_model)));
}

void ct_model_free(ct_model *model) {
    if (!model)
        return;
    for (int i = 0; i < model->count; i++) {
        free(model->parameters[i].name);
        ct_release(model->parameters[i].tensor);
    }
    free(model->parameters);
    free(model);
}

static ct_tensor lookup(const ct_model *model, const char *name) {
    for (int i = 0; i < model->count; i++)
        if (strcmp(model->parameters[i].name, name) == 0)
            return model->parameters[i].tensor;
    return NULL;
}

static bool make_room(ct_model *model) {
    if (model->count < model->capacity)
        return true;
    int capacity = 2 * model->capacity + 8;
    Parameter *larger =
        check_memory("model_add", realloc(model->parameters, (size_t)capacity * sizeof *larger));
    if (larger)
        model->parameters = larger, model->capacity = capacity;
    return larger != NULL;
}

ct_tensor ct_model_add(ct_model *model, const char *name, ct_tensor initial) {
    if (!check_object("model_add", model, "model") || !check_object("model_add", name, "name") ||
        !make_room(model))
        return NULL;
    if (lookup(model, name)) {
        ct_set_error(CT_ERR_ARGUMENT, "model_add: the model already has a parameter called \"%s\"", name);
        return NULL;
    }
    CT_SCOPED;
    ct_tensor tensor = ct_keep(ct_variable(initial));
    char *copy = tensor ? check_memory("model_add", strdup(name)) : NULL;
    if (!copy) {
        ct_release(tensor);
        return NULL;
    }
    model->parameters[model->count++] = (Parameter){copy, tensor};
    return tensor;
}

ct_tensor ct_model_find(const ct_model *model, const char *name) {
    if (!check_object("model_find", model, "model") || !check_object("model_find", name, "name"))
        return NULL;
    ct_tensor found = lookup(model, name);
    if (!found)
        ct_set_error(CT_ERR_ARGUMENT, "model_find: the model has no parameter called \"%s\"", name);
    return found;
}

int ct_model_count(const ct_model *model) {
    return check_object("model_count", model, "model") ? model->count : 0;
}

static Parameter parameter_at(const char *function, const ct_model *model, int index) {
    if (!check_object(function, model, "model"))
        return (Parameter){0};
    if (index >= 0 && index < model->count)
        return model->parameters[index];
    ct_set_error(CT_ERR_INDEX, "%s: index %d is out of range for %d parameters", function, index,
                 model->count);
    return (Parameter){0};
}

ct_tensor ct_model_parameter(const ct_model *model, int index) {
    return parameter_at("model_parameter", model, index).tensor;
}

const char *ct_model_name(const ct_model *model, int index) {
    return parameter_at("model_name", model, index).name;
}
