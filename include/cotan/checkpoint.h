/* Saving and loading models and whole training runs, as safetensors. Saving is atomic. A load that does not
 * fit is CT_ERR_SHAPE, lists the missing, extra and misshapen names, and changes nothing. */
#ifndef COTAN_CHECKPOINT_H
#define COTAN_CHECKPOINT_H

#include <cotan/archive.h>
#include <cotan/batches.h>
#include <cotan/metrics.h>
#include <cotan/optimizer.h>

CT_BEGIN_API

/* PyTorch's state_dict: the parameters and buffers under all their names. It shares their storage. NULL on
 * failure. */
ct_archive *ct_model_state(const ct_model *model);
CT_MUST_USE ct_status ct_model_save(const ct_model *model, const char *path);

/* Floats are converted to the model's dtypes. Of tied parameters, one name is enough. Names that match
 * `except`, a pattern as for ct_model_freeze or NULL, are left out on both sides. The file may be a
 * checkpoint too. */
CT_MUST_USE ct_status ct_model_load_state(ct_model *model, const ct_archive *state, const char *except);
CT_MUST_USE ct_status ct_model_load(ct_model *model, const char *path, const char *except);

/* A run. All but the model may be NULL, and are then neither saved nor looked for. */
typedef struct {
    ct_model *model;
    ct_optimizer *optimizer; /* with its settings, its schedule, and any gradients that wait for a step */
    ct_batches *batches;     /* the order and the position, but not the data */
    ct_metrics *metrics;
    const ct_tensor *extras; /* any other state, such as an LSTM's, which is loaded in place */
    int extra_count;
} ct_training;

/* With an optimizer or batches, this thread's random state is part of the run. A run that is resumed on the
 * same build and machine gives the bits of an unbroken one. */
CT_MUST_USE ct_status ct_save_checkpoint(const char *path, ct_training training);
CT_MUST_USE ct_status ct_load_checkpoint(const char *path, ct_training training);

CT_END_API

#endif
