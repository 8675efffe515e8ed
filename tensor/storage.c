#include "tensor/storage.h"

static void count_bytes(Usage *usage, size_t bytes) {
    size_t live = atomic_fetch_add(&usage->live_bytes, bytes) + bytes, peak = usage->peak_bytes;
    while (live > peak && !atomic_compare_exchange_weak(&usage->peak_bytes, &peak, live)) {
    }
}

Storage *storage_new(const Backend *backend, int64_t elements, int64_t element_size) {
    Storage *storage = storage_header(backend);
    if (!storage || (elements <= 1 && !backend->remote))
        return storage;
    size_t bytes = (size_t)((elements ? elements : 1) * element_size);
    if (holds_data(backend) && !(storage->data = pool_take_from(backend->pool, bytes))) {
        storage_free(storage);
        return NULL;
    }
    storage->pooled_bytes = bytes;
    count_bytes(backend->usage, bytes);
    return storage;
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
