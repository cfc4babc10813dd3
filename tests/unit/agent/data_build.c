/* Builds of data sets whose trees the cache has, and that need no download. */
#include "files/data_build.h"

#include "berth/base/crypto.h"
#include "berth/files/tree.h"
#include "files/cache.h"
#include "files/data_copies.h"
#include "support.h"

/* Gives the folder of the copy's files in *ROOT. */
static int build(const struct file_entry *entries, size_t count, const char **root)
{
    struct agent agent = { temporary_folder(), .profile.work_dir = temporary_folder() };
    struct tree tree = tree_of(arena, (struct manifest){ (struct file_entry *)entries, count });
    struct data_version version = { "ada/a:1", .tree = tree.digest };
    struct data_build *build = data_build_begin(arena, &agent, &version);

    *root = path_join(arena, data_copy_folder(arena, &agent, tree.digest), COPY_FILES);
    FOR_EACH (piece, tree.pieces)
        assert_ok(cache_put(&agent, piece, err));
    while (!data_build_progress(build)->is_whole)
        if (data_build_step(build, (struct data_access){ &agent }, err) < 0)
            return -1;
    return 0;
}

static void test_folders_are_read_only_and_links_are_kept(void **state)
{
    const struct file_entry entries[] = { { "a", FILE_FOLDER },
                                          { "a/b", FILE_FOLDER },
                                          { "c", FILE_LINK, .target = "a/b" } };
    struct stat status;
    const char *root;

    assert_ok(build(entries, COUNT(entries), &root));
    assert_int_equal(stat(path_join(arena, root, "c"), &status), 0);
    assert_int_equal(status.st_mode, S_IFDIR | 0500);
}

static void test_a_tree_that_could_write_through_a_link_or_lead_out_is_refused(void **state)
{
    static const struct file_entry cases[][2] = {
        { { "a", FILE_LINK, .target = "." }, { "a/b", FILE_FOLDER } },
        { { "a", FILE_FOLDER }, { "a/b", FILE_LINK, .target = "../.." } },
        { { "a", FILE_FOLDER }, { "b", FILE_LINK, .target = "/" } },
        { { "a", FILE_FOLDER }, { "b/c", FILE_FOLDER } },
    };
    const char *root;

    for (EACH_CASE(c, cases)) {
        assert_fails(build(*c, COUNT(*c), &root), ERROR_INVALID);
        assert_false(file_exists(root));
    }
}

static void test_other_accounts_lose_their_right_to_write_among_the_copies(void **state)
{
    struct agent agent = { temporary_folder(), .profile.work_dir = temporary_folder() };
    struct data_version version = { "ada/a:1", .tree = digest_of(arena, bytes_of("")) };
    const char *copies = data_copy_folder(arena, &agent, "");
    struct stat status;

    assert_ok(folder_make(arena, copies, 0700, err));
    assert_int_equal(chmod(copies, 0777), 0);
    assert_ok(data_build_step(data_build_begin(arena, &agent, &version),
                              (struct data_access){ &agent }, err));
    assert_int_equal(stat(copies, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_folders_are_read_only_and_links_are_kept),
        TEST(test_a_tree_that_could_write_through_a_link_or_lead_out_is_refused),
        TEST(test_other_accounts_lose_their_right_to_write_among_the_copies),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
