#include "tensor/slot.h"

#include "tensor/error.h"
#include "tensor/lock.h"

#include <stdlib.h>

_Static_assert(sizeof(ct_tensor) == 8, "a handle packs two 32-bit numbers into a pointer");

Slot *_Atomic slot_chunks[MOST_CHUNKS];
THREAD_LOCAL FreeSlots free_slots;

static uint32_t chunk_count;
static FreeSlots shared_slots;

static void move_slots(FreeSlots *to, FreeSlots *from, size_t count) {
    for (; count > 0 && from->first; count--) {
        Slot *slot = from->first;
        *from = (FreeSlots){slot->next, from->count - 1};
        slot->next = to->first;
        *to = (FreeSlots){slot, to->count + 1};
    }
}

static void add_chunk(void) {
    Slot *chunk = chunk_count < MOST_CHUNKS ? calloc(SLOTS_PER_CHUNK, sizeof *chunk) : NULL;
    if (!chunk)
        return;
    for (uint32_t i = 0; i < SLOTS_PER_CHUNK; i++) {
        chunk[i].number = chunk_count * SLOTS_PER_CHUNK + i;
        chunk[i].next = i + 1 < SLOTS_PER_CHUNK ? &chunk[i + 1] : NULL;
    }
    slot_chunks[chunk_count++] = chunk;
    free_slots = (FreeSlots){chunk, SLOTS_PER_CHUNK};
}

bool slots_refill(void) {
    thread_enroll();
    lock(LOCK_HANDLES);
    if (shared_slots.first)
        move_slots(&free_slots, &shared_slots, SLOTS_PER_CHUNK);
    else
        add_chunk();
    unlock(LOCK_HANDLES);
    return free_slots.first ||
           FAIL_FALSE(CT_ERR_MEMORY,
                      "out of memory for tensor handles; CT_SCOPED in a loop's body frees them");
}

void slots_share(size_t kept) {
    lock(LOCK_HANDLES);
    if (free_slots.count > kept)
        move_slots(&shared_slots, &free_slots, free_slots.count - kept);
    unlock(LOCK_HANDLES);
}
