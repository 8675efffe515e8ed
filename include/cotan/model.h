/* Named parameters, and the layers that own them. */
#ifndef COTAN_MODEL_H
#define COTAN_MODEL_H

#include <cotan/types.h>

CT_BEGIN_API

typedef struct ct_model ct_model;

ct_model *ct_model_new(void); /* NULL on failure */
void ct_model_free(ct_model *model);

/* Registers a variable copied from initial, under a new name.
 * The model owns the handles that it returns. They stay valid, in any scope, until ct_model_free. */
ct_tensor ct_model_add(ct_model *model, const char *name, ct_tensor initial);
ct_tensor ct_model_find(const ct_model *model, const char *name);

/* Parameters in the order of their registration. */
int ct_model_count(const ct_model *model);
ct_tensor ct_model_parameter(const ct_model *model, int index);
const char *ct_model_name(const ct_model *model, int index);

typedef struct {
    bool bias;      /* true */
    ct_dtype dtype; /* CT_F32 */
} ct_linear_options;
ct_linear_options ct_linear_defaults(void);

typedef struct {
    ct_tensor weight, bias; /* [out, in], and [out] or CT_NONE; both NULL on failure */
} ct_linear_layer;

/* Registers NAME.weight and NAME.bias, drawn as PyTorch's are: uniformly within 1 / sqrt(in) of 0. */
ct_linear_layer ct_model_add_linear(ct_model *model, const char *name, int64_t in, int64_t out,
                                    ct_linear_options options);
ct_tensor ct_linear_forward(ct_linear_layer layer, ct_tensor x);

CT_END_API

#endif
