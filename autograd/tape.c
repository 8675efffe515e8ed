#include "autograd/tape.h"

#include "autograd/hooks.h"
#include "tensor/scalar.h"

#include <string.h>

static inline Node *allocate(const Op *op, int count, int rank, size_t args_bytes, const Tensor *result) {
    size_t bytes =
        sizeof(Node) + (size_t)(count + 1) * sizeof(Edge) + (size_t)rank * sizeof(Axis) + args_bytes;
    Node *node = bytes <= UINT32_MAX ? slab_take(bytes)
                                     : FAIL_NULL(CT_ERR_ARGUMENT, "%d inputs are too many for one op", count);
    if (!node)
        return NULL;
    *node = (Node){.state = 1,
                   .op = op,
                   .backend = backend_of(result),
                   .count = count,
                   .bytes = (uint32_t)bytes,
                   .dtype = (uint8_t)result->dtype,
                   .rank = (uint8_t)rank,
                   .level = this_thread.level};
    node->edges[count] = (Edge){0};
    for (int d = 0; d < rank; d++)
        node_axes(node)[d] = result->axes[d];
    return node;
}

static void save(Edge *edge, Tensor *value) {
    edge->keeps = KEEPS_TENSOR;
    edge->saved = value;
    edge->version = atomic_load_explicit(&value->storage->version, memory_order_relaxed);
}

static void save_copy(Edge *edge, const Tensor *value) {
    edge->keeps = KEEPS_COPY;
    edge->copy = scalar_value(value);
}

/* Its callers pass constants where they can, to have the loops unrolled. */
static inline __attribute__((always_inline)) Node *record(const Call *call, const Tensor *result, int count,
                                                          size_t args_bytes, bool on_scalars) {
    Node *node = allocate(call->op, count, on_scalars ? 0 : result->rank, args_bytes, result);
    if (!node)
        return NULL;
    if (args_bytes)
        memcpy(node_args(node), call->args, args_bytes);
    unsigned saves = 0;
    for (int i = 0; i < count; i++) {
        Node *source = call->in[i]->node;
        node->edges[i] = (Edge){.source = source ? node_retain(source) : NULL};
        if (source && i < FEW_INPUTS)
            saves |= call->op->saves[i];
        if (source && source->depth >= node->depth)
            node->depth = source->depth + 1, node->deepest = i;
    }
    for (int i = 0; i < count && i < FEW_INPUTS; i++) {
        Tensor *input = call->in[i];
        if (saves & SAVES_INPUT(i) && on_scalars &&
            (input->weak || (input->node && input->node->op && !input->node->op->is_view)))
            save_copy(&node->edges[i], input);
        else if (saves & SAVES_INPUT(i))
            save(&node->edges[i], tensor_retain(input));
    }
    for (int i = call->first_saved; !on_scalars && call->op->saves_inputs && i < count; i++)
        save(&node->edges[i], tensor_retain(call->in[i]));
    if (saves & SAVES_RESULT && on_scalars) {
        save_copy(&node->edges[count], result);
    } else if (saves & SAVES_RESULT) {
        /* The result itself would hold this node, and the two would never be freed. */
        Tensor *alias = tensor_alias(result);
        if (!alias) {
            node_release(node);
            return NULL;
        }
        save(&node->edges[count], alias);
    }
    return node;
}

Node *node_new(const Call *call, const Tensor *result) {
    if (!call->op->on_scalars)
        return record(call, result, call->count, call->args_bytes, false);
    switch (call->count) {
    case 1: return record(call, result, 1, sizeof(PointwiseArgs), true);
    case 2: return record(call, result, 2, sizeof(PointwiseArgs), true);
    default: return record(call, result, 3, sizeof(PointwiseArgs), true);
    }
}

Node *leaf_new(const Tensor *variable) {
    Node *leaf = allocate(NULL, 0, variable->rank, 0, variable);
    if (leaf)
        leaf->edges[0].keeps = KEEPS_TENSOR;
    return leaf;
}

void node_clear(Node *node) {
    node->cleared = true;
    for (const Edge *edge = node->edges, *last = edge + node->count; edge <= last; edge++) {
        if (edge->keeps == KEEPS_TENSOR)
            tensor_release(edge->saved);
        if (edge->source)
            node_leave(edge->source, 1);
    }
}

/* Freeing a node frees its inputs. They queue here, so that a long tape does not overflow the stack. */
void node_destroy(Node *node) {
    static THREAD_LOCAL Node *dying;
    static THREAD_LOCAL bool draining;
    if (node->hooks)
        hooks_free(node->hooks);
    if (node->cleared) {
        slab_give(node, node->bytes);
        return;
    }
    node->next_dying = dying;
    dying = node;
    if (draining)
        return;
    draining = true;
    while ((node = dying)) {
        dying = node->next_dying;
        node_clear(node);
        slab_give(node, node->bytes);
    }
    draining = false;
}

void node_release(Node *node) {
    node_leave(node, 1);
}

Tensor *resolve_tracked(const char *op, const char *role, ct_tensor handle) {
    Tensor *t = resolve(op, handle);
    if (t && !t->node)
        return FAIL_NULL(
            CT_ERR_AUTOGRAD,
            "%s: the %s (%s %s) is not tracked: it does not come from a ct_variable through float "
            "ops, or gradients were disabled",
            op, role, ct_dtype_name(t->dtype), SHAPE_TEXT(t));
    return t;
}
