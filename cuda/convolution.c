/* A convolution as products of patches on cuBLAS, some images at a time. */
#include "cuda/held.h"
#include "cuda/program.h"

enum { MOST_PATCH_ELEMENTS = 1 << 26 };

typedef struct {
    Held held;
    const ConvolutionArgs *args;
    int64_t depth, outputs; /* of a group's product */
} Job;

static void move_patches(Job *job, PatchKind kind, const Tensor *patches, const Tensor *image,
                         const Tensor *bias) {
    if (!job->held.ok)
        return;
    Variant variant = {"patches.cu", .kind = (uint8_t)kind, .compute = (uint8_t)compute_dtype(image->dtype)};
    PatchParameters p = {.axes = {job->args->axes[0], job->args->axes[1]},
                         .groups = job->args->groups,
                         .group_channels = image->axes[1].size / job->args->groups};
    p.patches = bind_operand(&variant, 0, patches), p.image = bind_operand(&variant, 1, image);
    p.bias = bias ? bind_operand(&variant, 2, bias) : (Operand){0};
    for (int d = 0; d < 4; d++)
        p.image_strides[d] = image->axes[d].stride;
    variant.width = p.group_channels % vector_width(&variant) == 0 ? vector_width(&variant) : 1;
    p.threads = (kind == PATCHES_TAKE ? patches : image)->numel / variant.width;
    job->held.ok = launch_threads(job->held.gpu, &variant, p.threads, &p);
}

/* Dense [pixels, groups, width], seen as a matrix for each group. */
static Layout by_group(const Job *job, int64_t pixels, int64_t width) {
    return (Layout){3, {{job->args->groups, width}, {pixels, job->args->groups * width}, {width, 1}}};
}

/* t if it has this layout, and otherwise a temporary that does. */
static Tensor *laid_out(Job *job, Tensor *t, Layout layout, ct_dtype dtype, bool with_values) {
    if (!job->held.ok || (t->dtype == dtype && has_layout(t, &layout)))
        return t;
    Tensor *copy = held_temporary(&job->held, dtype, layout);
    if (with_values)
        held_copy(&job->held, copy, t);
    return copy;
}

/* A weight that is stored [taps, input channels, outputs], as the layers' are, or [outputs, taps, input
 * channels]. */
static Layout weight_layout(const Tensor *weight) {
    const Axis *axes = weight->axes;
    Layout layout = channels_last(shape_of(weight));
    if (axes[0].stride != 1)
        return layout;
    for (int d = 1; d < 4; d++)
        layout.axes[d].stride *= axes[0].size;
    layout.axes[0].stride = 1;
    return layout;
}

static void run_images(Job *job, Tensor *image, Tensor *matrices, Tensor *output, Tensor *bias,
                       bool is_first) {
    Held *held = &job->held;
    const Convolved makes = job->args->makes;
    const int64_t pixels = output->numel / output->axes[1].size;
    output = laid_out(job, output, channels_last(shape_of(output)), output->dtype, true);
    Tensor *rows = held_view(held, output, by_group(job, pixels, job->outputs), 0);
    Tensor *patches =
        held_temporary(held, makes == CONVOLVED_IMAGE ? compute_dtype(image->dtype) : image->dtype,
                       by_group(job, pixels, job->depth));
    if (makes == CONVOLVED_IMAGE) {
        held_multiply(held, patches, rows, matrices, TRANSPOSE_B, NULL);
        move_patches(job, PATCHES_ADD, patches, image, bias);
        return;
    }
    move_patches(job, PATCHES_TAKE, patches, image, NULL);
    if (makes == CONVOLVED_WEIGHT)
        held_multiply(held, matrices, patches, rows, TRANSPOSE_A, is_first ? NULL : matrices);
    else
        held_multiply(held, rows, patches, matrices, 0,
                      bias ? held_view(held, bias, by_group(job, 1, job->outputs), 0) : NULL);
}

bool gpu_convolution(Gpu *gpu, const Launch *launch) {
    const ConvolutionArgs *args = launch->args;
    Tensor *of[3], *bias = launch->count > 2 ? launch->in[2] : NULL;
    for (int role = 0, next = 0; role < 3; role++)
        of[role] = role == (int)args->makes ? launch->out : launch->in[next++];
    Tensor *image = of[CONVOLVED_IMAGE], *weight = of[CONVOLVED_WEIGHT], *output = of[CONVOLVED_OUTPUT];
    Job job = {{gpu, true}, args, weight->numel / weight->axes[0].size, weight->axes[0].size / args->groups};
    Held *held = &job.held;

    const bool makes_weight = args->makes == CONVOLVED_WEIGHT;
    const Layout layout = weight_layout(weight);
    Tensor *ordered = laid_out(&job, weight, layout,
                               makes_weight ? compute_dtype(weight->dtype) : weight->dtype, !makes_weight);
    const int64_t output_stride = layout.axes[0].stride;
    Tensor *matrices = held_view(held, ordered,
                                 (Layout){3,
                                          {{args->groups, job.outputs * output_stride},
                                           {job.depth, layout.axes[1].stride},
                                           {job.outputs, output_stride}}},
                                 0);

    const int64_t images = image->axes[0].size, pixels = args->axes[0].windows * args->axes[1].windows;
    const int64_t at_once = max64(1, MOST_PATCH_ELEMENTS / pixels / (args->groups * job.depth));
    for (int64_t first = 0, kept = held->count; first < images && release_held(held, (int)kept);
         first += at_once) {
        int64_t count = min64(at_once, images - first);
        Tensor *some_images = held_part(held, image, 0, first, count),
               *some_outputs = held_part(held, output, 0, first, count);
        if (held->ok)
            run_images(&job, some_images, matrices, some_outputs, bias, first == 0);
    }
    if (makes_weight && ordered != weight)
        held_copy(held, weight, ordered);
    return release_held(held, 0);
}
