/* What the language models share: their text, their training loop and their sampling. */
#pragma once

#include "schedule.h"

#define FORTUNES "/usr/share/games/fortunes"

/* The bytes of a text file, or of a folder's files that have no extension or end in .txt. */
ct_tensor load_corpus(const char *path);

typedef struct {
    int64_t steps;
    const char *checkpoint, *metrics, *curve; /* paths, or NULL */
} Plan;
#define PLAN_OPTIONS(plan)                                                               \
    {"steps", "the step at which training ends", .count = &(plan).steps},                \
        {"checkpoint", "a file that is saved every 100 steps, and resumed if it exists", \
         .text = &(plan).checkpoint},                                                    \
        {"metrics", "a CSV file for the losses", .text = &(plan).metrics}, {             \
        "curve", "an SVG file for the loss curve", .text = &(plan).curve                 \
    }

/* batch has the tokens, and the tokens that follow them. */
typedef ct_tensor Loss(const void *network, const ct_tensor *batch);
/* Resumes the run if it was saved, and trains it to the plan's end. */
void train(Loss *loss_of, const void *network, ct_training run, Plan plan);

/* Draws a token, as i64 [1], from a vector of logits. At temperature 0 it is the likeliest. */
ct_tensor draw(ct_tensor logits, double temperature);
