/* The names of data sets, and the folders that they are made of. */
#include "berth/model/data_set.h"

#include <fcntl.h>

#include "berth/files/data_folder.h"
#include "support.h"

static void test_a_reference_is_written_as_it_was_read(void **state)
{
    static const char *const cases[] = { "digits", "ada/digits", "digits:3", "a@b/image-net:12" };
    struct data_reference reference;

    for (EACH_CASE(c, cases)) {
        assert_ok(parse_data_reference(arena, *c, &reference, err));
        assert_text(data_reference_text(arena, reference), *c);
    }
    assert_text(data_variable(arena, "a@b/image-net:12"), "BERTH_DATA_IMAGE_NET");
}

static void test_a_malformed_reference_is_refused(void **state)
{
    static const char *const cases[] = { "",     "/a",   "a/",    "a/b/c", "a:",  "a:0",
                                         "a:-1", "a:1x", "a:1/b", "../a",  "a b", "a:1:2" };

    for (EACH_CASE(c, cases))
        assert_fails(parse_data_reference(arena, *c, &(struct data_reference){ 0 }, err),
                     ERROR_INVALID);
}

static const char *tree_at(const char *path)
{
    struct data_folder folder;

    assert_ok(data_folder_scan(arena, path, &folder, err));
    assert_ok(manifest_fill(arena, folder.root, folder.files, (struct manifest){ 0 }, NULL, err));
    return data_folder_index(arena, folder.root, folder.files)->tree.digest;
}

static void
test_the_tree_goes_by_contents_and_programs_but_not_by_times_or_other_modes(void **state)
{
    const char *folder = temporary_folder(), *file = path_join(arena, folder, "a/b");

    put_file(folder, "a/b", "one");

    const char *first = tree_at(folder);

    assert_int_equal(utimensat(AT_FDCWD, file, (struct timespec[]){ { 5 }, { 5 } }, 0), 0);
    assert_int_equal(chmod(file, 0644), 0);
    assert_text(tree_at(folder), first);
    assert_int_equal(chmod(file, 0744), 0);
    assert_string_not_equal(tree_at(folder), first);
    put_file(folder, "a/b", "two");
    assert_string_not_equal(tree_at(folder), first);
}

static void test_a_folder_without_files_and_a_pipe_are_refused(void **state)
{
    const char *folder = temporary_folder(), *pipe = path_join(arena, folder, "pipe");

    assert_int_equal(mkfifo(pipe, 0600), 0);
    assert_fails(data_folder_scan(arena, folder, &(struct data_folder){ 0 }, err), ERROR_REFUSED);
    assert_fails(data_folder_scan(arena, pipe, &(struct data_folder){ 0 }, err), ERROR_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_reference_is_written_as_it_was_read),
        TEST(test_a_malformed_reference_is_refused),
        TEST(test_the_tree_goes_by_contents_and_programs_but_not_by_times_or_other_modes),
        TEST(test_a_folder_without_files_and_a_pipe_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
