/* Named parameters, and the layers that own them. */
#ifndef COTAN_MODEL_H
#define COTAN_MODEL_H

#include <cotan/types.h>
#include <stdio.h>

CT_BEGIN_API

typedef struct ct_model ct_model;

ct_model *ct_model_new(void); /* NULL on failure */
void ct_model_free(ct_model *model);

/* Registers a variable copied from initial, under a new name.
 * The model owns the handles that it returns. They stay valid, in any scope, until ct_model_free. */
ct_tensor ct_model_add(ct_model *model, const char *name, ct_tensor initial);
/* State that is saved with the model but not trained, of any dtype. */
ct_tensor ct_model_add_buffer(ct_model *model, const char *name, ct_tensor initial);
ct_tensor ct_model_find(const ct_model *model, const char *name);

/* Parameters in the order of their registration. Tied ones count once. */
int ct_model_count(const ct_model *model);
ct_tensor ct_model_parameter(const ct_model *model, int index);
const char *ct_model_name(const ct_model *model, int index);

/* A model starts in training. Batch norms follow its mode, and it is what to pass to ct_dropout. */
void ct_model_set_training(ct_model *model, bool training);
bool ct_model_is_training(const ct_model *model);

/* Freezes or thaws the parameters whose names match: shell patterns, parted by '|', such as
 * "encoder.*|*.bias". Matching none is an error. A frozen parameter's handle denotes an untracked tensor, so
 * it gets no gradient and no update. */
CT_MUST_USE ct_status ct_model_freeze(ct_model *model, const char *pattern, bool frozen);
/* Makes the parameter `name`, and the layer that has it, use the parameter `to`. Tie before making an
 * optimizer. */
CT_MUST_USE ct_status ct_model_tie(ct_model *model, const char *name, const char *to);

/* A line for each parameter and buffer, and the totals. */
ct_status ct_model_print(FILE *out, const ct_model *model);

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
