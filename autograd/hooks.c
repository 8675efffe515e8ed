#include "autograd/hooks.h"

#include "autograd/ops/ops.h"
#include "tensor/lock.h"
#include "tensor/slab.h"

/* Takes over the hook's context. */
static ct_status append(const char *op, ct_tensor handle, Hook hook) {
    const Tensor *t = resolve_tracked(op, "tensor", handle);
    Hook *copy = t ? slab_take(sizeof *copy) : NULL;
    if (!copy) {
        if (hook.free_context)
            hook.free_context(hook.context);
        return ct_error_code();
    }
    *copy = hook;
    lock(LOCK_TAPE);
    Hook **end = &t->node->hooks;
    while (*end)
        end = &(*end)->next;
    *end = copy;
    unlock(LOCK_TAPE);
    return CT_OK;
}

ct_status ct_add_hook(ct_tensor t, ct_hook *hook, void *context, void (*free_context)(void *context)) {
    if (!hook)
        ct_set_error(CT_ERR_ARGUMENT, "add_hook: the hook is NULL");
    return append("add_hook", hook ? t : NULL, (Hook){hook, context, free_context});
}

ct_status ct_retain_grad(ct_tensor t) {
    const Tensor *x = resolve_tracked("retain_grad", "tensor", t);
    return !x ? ct_error_code() : gradient_slot(x->node) ? CT_OK : append("retain_grad", t, (Hook){0});
}

bool run_hooks(const Walk *walk, Step *step) {
    for (const Hook *hook = step->node->hooks; hook; hook = hook->next) {
        if (!hook->function)
            continue;
        CT_SCOPED;
        ct_tensor result = hook->function(handle_to(step->gradient), hook->context);
        if (result == CT_NONE)
            continue;
        const Tensor *old = step->gradient;
        Tensor *t = resolve(walk->name, result);
        if (t && !same_shape(shape_of(t), shape_of(old)))
            return FAIL_FALSE(CT_ERR_SHAPE, "%s: a hook turned a gradient of %s into %s", walk->name,
                              SHAPE_TEXT(old), SHAPE_TEXT(t));
        if (!(t = resolve(walk->name, ct_cast(ct_to(result, backend_of(old)->device), old->dtype))))
            return false;
        tensor_retain(t);
        tensor_release(step->gradient);
        step->gradient = t;
    }
    return true;
}

void hooks_free(Hook *hooks) {
    for (Hook *next; hooks; hooks = next) {
        next = hooks->next;
        if (hooks->free_context)
            hooks->free_context(hooks->context);
        tensor_release(hooks->retained);
        slab_give(hooks, sizeof *hooks);
    }
}
