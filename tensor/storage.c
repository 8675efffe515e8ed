#include "tensor/storage.h"

static void count_bytes(Usage *usage, size_t bytes) {
    size_t live = atomic_fetch_add(&usage->live_bytes, bytes) + bytes, peak = usage->peak_bytes;
    while (live > peak && !atomic_compare_exchange_weak(&usage->peak_bytes, &peak, live)) {
    }
}

static Storage *pooled(const Backend *backend, size_t bytes, bool is_scratch) {
    Storage *storage = storage_header(backend);
    if (!storage)
        return NULL;
    if (holds_data(backend) && !(storage->data = pool_take_from(backend->pool, bytes))) {
        storage_free(storage);
        return NULL;
    }
    storage->pooled_bytes = bytes, storage->is_scratch = is_scratch;
    if (!is_scratch)
        count_bytes(backend->usage, bytes);
    return storage;
}

Storage *storage_new(const Backend *backend, int64_t elements, int64_t element_size) {
    if (elements <= 1 && !backend->remote)
        return storage_header(backend);
    return pooled(backend, (size_t)((elements ? elements : 1) * element_size), false);
}

Storage *storage_scratch(const Backend *backend, size_t bytes) {
    return pooled(backend, bytes ? bytes : 1, true);
}

Storage *storage_borrow(const Backend *backend, void *data) {
    Storage *storage = storage_header(backend);
    if (storage) {
        storage->data = data ? data : storage->data;
        storage->borrowed = true;
    }
    return storage;
}

void storage_free(Storage *storage) {
    if (storage->pooled_bytes) {
        if (!storage->is_scratch)
            storage->backend->usage->live_bytes -= storage->pooled_bytes;
        if (holds_data(storage->backend))
            pool_give_to(storage->backend->pool, storage->data, storage->pooled_bytes);
    }
    if (storage->borrowed && storage->backend->remote)
        storage->backend->remote->drain(storage->backend);
    if (storage->release)
        storage->release(storage->context);
    slab_give(storage, sizeof *storage);
}
