#include "support.h"

#define NOBODY 65534

/* Root could remove the folder whatever its mode. */
static void test_a_folder_is_removed_with_its_read_only_folders(void **state)
{
    uid_t account = geteuid();

    assert_int_equal(seteuid(account ? account : NOBODY), 0);
    const char *folder = temporary_folder(), *outside = temporary_folder();

    put_file(folder, "a/b/file", "");
    put_file(outside, "kept", "");
    assert_int_equal(symlink(outside, path_join(arena, folder, "a/link")), 0);
    assert_int_equal(chmod(path_join(arena, folder, "a/b"), 0), 0);
    assert_int_equal(chmod(path_join(arena, folder, "a"), 0555), 0);
    assert_int_equal(file_check(path_join(arena, folder, "a/b/file"), err), -1);
    assert_ok(folder_remove(folder, err));
    assert_int_equal(seteuid(account), 0);
    assert_int_equal(file_check(folder, err), 0);
    assert_int_equal(file_check(path_join(arena, outside, "kept"), err), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_folder_is_removed_with_its_read_only_folders),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
