#include "network.h"

#include <fcntl.h>
#include <unistd.h>

static ct_tensor one_epoch(ct_batches *batches) {
    ct_tensor seen[4], batch[2];
    int count = (int)ct_batches_per_epoch(batches);
    for (int i = 0; i < count; i++) {
        ct_assert_ok(ct_batches_next(batches, batch));
        assert_same(ct_neg(batch[0]), ct_select(batch[1], 1, 0));
        seen[i] = batch[0];
    }
    return ct_cat(seen, count, 0);
}

static void batches_cover_each_epoch(void **state) {
    ct_tensor rows = ct_arange(0, 100, 1, CT_I64), tensors[] = {rows, ct_unsqueeze(ct_neg(rows), 1)};
    ct_batches *batches = ct_batches_new(tensors, 2, ct_batch_defaults());
    ct_tensor first = one_epoch(batches), second = one_epoch(batches);
    assert_same(ct_sort(first, 0, false), rows);
    assert_same(ct_sort(second, 0, false), rows);
    assert_false(ct_equal(first, rows) || ct_equal(first, second));
    ct_batches_free(batches);

    batches = ct_batches_new(tensors, 2, (ct_batch_options){.size = 32, .drop_last = true});
    assert_same(one_epoch(batches), ct_narrow(rows, 0, 0, 96));
    ct_batches_free(batches);
    assert_fails(ct_batches_new((ct_tensor[]){rows, I64S(1)}, 2, ct_batch_defaults()), CT_ERR_SHAPE,
                 "100 rows, but tensor 1 has 1");
}

static ct_status keep_random_state(ct_random_state *state, void *context) {
    *state = (ct_random_state){5, 0};
    return CT_OK;
}

static void shards_share_out_each_step(void **state) {
    ct_tensor rows = ct_arange(0, 25, 1, CT_I64), seen[3][3];
    for (int index = 0; index < 3; index++) {
        ct_batches *batches = ct_batches_new(&rows, 1, (ct_batch_options){.size = 4, .shuffle = true});
        ct_assert_ok(ct_batches_shard(batches, (ct_shard){index, 3, keep_random_state}));
        assert_int_equal(ct_batches_per_epoch(batches), 3);
        for (int step = 0; step < 3; step++)
            ct_assert_ok(ct_batches_next(batches, &seen[step][index]));
        assert_refuses(ct_batches_shard(batches, (ct_shard){3, 3, keep_random_state}), CT_ERR_ARGUMENT,
                       "batches_shard");
        ct_batches_free(batches);
    }
    ct_set_random_state((ct_random_state){5, 0});
    ct_batches *alone = ct_batches_new(&rows, 1, (ct_batch_options){.size = 12, .shuffle = true});
    for (int step = 0; step < 3; step++) {
        ct_tensor batch;
        ct_assert_ok(ct_batches_next(alone, &batch));
        assert_same(ct_cat(seen[step], 3, 0), batch);
    }
    ct_batches_free(alone);
}

static void a_network_learns(void **state) {
    Network net = network_new(64, 20, 64);
    double first = ct_item(network_step(&net)), last = first;
    for (int step = 0; step < 300; step++)
        last = ct_item(network_step(&net));
    assert_true(first > 2 && last < 0.1);
    network_free(&net);
}

static size_t peak_bytes_of_training(ct_device device) {
    CT_SCOPED;
    ct_assert_ok(ct_set_device(device));
    size_t before = ct_memory_of(device).live_bytes;
    Network net = network_new(100, 300, 200);
    ct_reset_peak_memory(device);
    assert_int_equal(ct_device_of(network_step(&net)), device);
    size_t peak = ct_memory_of(device).peak_bytes - before;
    network_free(&net);
    return peak;
}

static void a_dry_run_predicts_the_peak_memory(void **state) {
    size_t real = peak_bytes_of_training(CT_CPU);
    assert_true(real > 4 * sizeof(float[300][200]));
    ct_reset_peak_memory(CT_CPU);
    assert_int_equal(peak_bytes_of_training(CT_META), real);
    assert_int_equal(ct_memory_of(CT_CPU).peak_bytes, ct_memory_of(CT_CPU).live_bytes);
}

static void the_progress_bar_needs_a_terminal(void **state) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    FILE *streams[] = {fdopen(open(ptsname(master), O_WRONLY | O_NOCTTY), "w"), tmpfile()};
    for (int i = 0; i < LENGTH(streams); i++) {
        ct_progress progress = ct_progress_start(streams[i], "epoch", 10);
        ct_progress_update(&progress, 5, 0.25);
        ct_progress_finish(&progress);
    }
    char text[256] = {0};
    assert_true(read(master, text, sizeof text - 1) > 0);
    assert_non_null(strstr(text, "epoch [##########..........] 5/10  loss 0.2500"));
    assert_int_equal(ftell(streams[1]), 0);
    fclose(streams[0]), fclose(streams[1]), close(master);
}

TEST_MAIN(TEST(batches_cover_each_epoch), TEST(shards_share_out_each_step), TEST(a_network_learns),
          TEST(a_dry_run_predicts_the_peak_memory), TEST(the_progress_bar_needs_a_terminal))
