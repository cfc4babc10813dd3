#include "support.h"

#include "berth/os/secret_mask.h"

static struct secret_mask saved_and_loaded(struct texts secrets)
{
    const char *folder = temporary_folder();
    struct secret_mask mask = { 0 }, loaded = { 0 };

    FOR_EACH (secret, secrets)
        secret_mask_add(arena, &mask, *secret);
    assert_ok(secret_mask_save(arena, folder, &mask, err));
    assert_ok(secret_mask_load(arena, folder, &loaded, err));
    assert_null(strstr(get_file(folder, SECRET_MASK_FILE), secrets.items[0]));
    return loaded;
}

/* What is sent of TEXT if it is written STEP bytes at a time, and read CHUNK bytes at a time. */
static const char *follow(const struct secret_mask *mask, const char *text, size_t step,
                          size_t chunk, bool ends)
{
    struct buf sent = { .arena = arena };
    struct arena scratch = { 0 };
    int fd = file_open_temporary(&scratch, err);

    for (size_t at = 0; at < strlen(text); at += step) {
        struct bytes part = { text + at, MIN(step, strlen(text) - at) };

        assert_ok(file_write_all(fd, part, err));
        while (part.size > 0) {
            assert_ok(secret_mask_read(&scratch, mask, fd, (int64_t)sent.size, chunk,
                                       !ends || at + step < strlen(text), &part, err));
            buf_add(&sent, part.data, part.size);
        }
    }
    arena_free(&scratch);
    return buf_text(&sent);
}

static void test_a_secret_is_masked_wherever_writes_and_chunks_cut_it(void **state)
{
    struct secret_mask mask = saved_and_loaded(
        TEXTS("hunter2-hunter2", "12345678", "1234567", "ab\ncd\nefg", "it's mine"));
    const char *text = "hunter2-hunter2-hunter2 hunter2-hunt\n123456789 1234567 ab\ncd\nefg "
                       "'it'\\''s mine' 12345678";
    const char *masked =
        "*********************** hunter2-hunt\n********9 1234567 ********* '************' ********";

    for (size_t step = 1; step < 20; step += 3)
        for (size_t chunk = 1; chunk < 40; chunk += 6)
            assert_text(follow(&mask, text, step, chunk, true), masked);
}

static void test_an_unknown_credential_is_masked_by_its_form(void **state)
{
    struct secret_mask none = { 0 };
    const char *text = "+ export DB_PASSWORD=hunter22\nuse --token "
                       "a1B2c3D4e5F6g7H8i9J0k1L2 now\n"
                       "f(password=\"hunter22\") API_KEY=12345 hf_hub";
    const char *masked = "+ export DB_PASSWORD=********\nuse --token ************************ now\n"
                         "f(password=\"hunter22\") API_KEY=12345 hf_hub";

    for (size_t step = 1; step < 20; step += 3)
        for (size_t chunk = 1; chunk < 40; chunk += 6)
            assert_text(follow(&none, text, step, chunk, true), masked);
    assert_text(follow(&none, "Loading", 99, 99, false), "Loading");
}

static void test_a_log_that_grows_keeps_back_only_what_could_begin_a_secret(void **state)
{
    struct secret_mask mask =
        saved_and_loaded(TEXTS("https://host/secret", "first long line\nsecond long line"));

    assert_text(follow(&mask, "up\n", 9, 99, false), "up\n");
    assert_text(follow(&mask, "https://b\n", 99, 99, false), "https://b\n");
    assert_text(follow(&mask, "epoch 1 of 100", 99, 99, false), "epoch 1");
    assert_text(follow(&mask, "at https://host/", 99, 99, false), "at ");
    assert_text(follow(&mask, "second long line\r", 99, 99, false), "****************\r");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_secret_is_masked_wherever_writes_and_chunks_cut_it),
        TEST(test_an_unknown_credential_is_masked_by_its_form),
        TEST(test_a_log_that_grows_keeps_back_only_what_could_begin_a_secret),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
