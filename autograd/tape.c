#include "autograd/tape.h"

#include "tensor/slab.h"

#include <string.h>

static Node *allocate(const Op *op, int count, size_t args_bytes, const Tensor *result) {
    size_t bytes =
        sizeof(Node) + (size_t)(count + 1) * sizeof(Edge) + (size_t)result->rank * sizeof(Axis) + args_bytes;
    Node *node =
        bytes <= UINT32_MAX ? slab_take(bytes) : FAIL_NULL(CT_ERR_ARGUMENT, "%s: too many inputs", op->name);
    if (!node)
        return NULL;
    *node = (Node){.state = 1,
                   .op = op,
                   .backend = backend_of(result),
                   .count = count,
                   .bytes = (uint32_t)bytes,
                   .dtype = (uint8_t)result->dtype,
                   .rank = (uint8_t)result->rank};
    node->edges[count] = (Edge){0};
    for (int d = 0; d < result->rank; d++)
        node_axes(node)[d] = result->axes[d];
    return node;
}

static void save(Edge *edge, Tensor *value) {
    edge->saved = value;
    edge->version = atomic_load_explicit(&value->storage->version, memory_order_relaxed);
}

Node *node_new(const Call *call, const Tensor *result) {
    Node *node = allocate(call->op, call->count, call->args_bytes, result);
    if (!node)
        return NULL;
    if (call->args_bytes)
        memcpy(node_args(node), call->args, call->args_bytes);
    unsigned saves = 0;
    for (int i = 0; i < call->count; i++) {
        Node *source = call->in[i]->node;
        node->edges[i] = (Edge){.source = source ? node_retain(source) : NULL};
        if (source && i < FEW_INPUTS)
            saves |= call->op->saves[i];
        if (source && source->depth >= node->depth)
            node->depth = source->depth + 1, node->deepest = i;
    }
    for (int i = 0; i < call->count && i < FEW_INPUTS; i++)
        if (saves & SAVES_INPUT(i))
            save(&node->edges[i], tensor_retain(call->in[i]));
    if (saves & SAVES_RESULT) {
        /* The result itself would hold this node, and the two would never be freed. */
        Tensor *alias = tensor_alias(result);
        if (!alias) {
            node_release(node);
            return NULL;
        }
        save(&node->edges[call->count], alias);
    }
    return node;
}

Node *leaf_new(const Tensor *variable) {
    return allocate(NULL, 0, 0, variable);
}

void node_clear(Node *node) {
    for (Edge *edge = node->edges; edge <= node->edges + node->count; edge++) {
        tensor_release(edge->saved);
        if (edge->source)
            node_release(edge->source);
        *edge = (Edge){0};
    }
}

/* Freeing a node frees its inputs. They queue here, so that a long tape does not overflow the stack. */
static void destroy(Node *node) {
    static THREAD_LOCAL Node *dying;
    static THREAD_LOCAL bool draining;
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

void node_leave(Node *node, uint64_t amount) {
    if ((uint32_t)ref_read(&node->state) == 1 ||
        (uint32_t)atomic_fetch_sub_explicit(&node->state, amount, memory_order_acq_rel) == 1)
        destroy(node);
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
