#include "berth/os/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "berth/base/crypto.h"
#include "support.h"

static int new_file(void)
{
    int fd = file_open_temporary(arena, err);

    assert_ok(fd);
    return fd;
}

static const char *sample_folder(const char *data)
{
    const char *root = temporary_folder();

    put_file(root, "run.sh", "true\n");
    put_file(root, "src/é \xff.txt", data);
    return root;
}

static int pack(const char *root, int fd, const char **digest)
{
    struct archive_member members[] = {
        { .path = "empty", .kind = MEMBER_FOLDER },
        { .path = "run.sh", .kind = MEMBER_FILE, .size = 5, .executable = true },
        { .path = "src/link", .kind = MEMBER_LINK, .target = "../run.sh" },
        { .path = "src/é \xff.txt", .kind = MEMBER_FILE, .size = 4 },
    };

    return archive_pack(arena, root,
                        (struct archive_members){ .items = members, .count = COUNT(members) }, fd,
                        digest, err);
}

static const char *digest_of_folder(const char *root)
{
    const char *digest;

    assert_ok(pack(root, new_file(), &digest));
    return digest;
}

static mode_t mode_of(const char *root, const char *name)
{
    struct stat status;

    assert_int_equal(lstat(path_join(arena, root, name), &status), 0);
    return status.st_mode;
}

static void test_a_folder_comes_back_as_it_was_packed(void **state)
{
    const char *copy = temporary_folder(), *digest;
    int fd = new_file();
    struct bytes packed;

    assert_ok(pack(sample_folder("data"), fd, &digest));

    assert_ok(file_read_at(arena, fd, 0, MIB, &packed, err));
    assert_string_equal(digest, digest_of(arena, packed));

    assert_ok(archive_unpack(arena, fd, copy, err));
    assert_string_equal(get_file(copy, "src/é \xff.txt"), "data");
    assert_string_equal(get_file(copy, "src/link"), "true\n");
    assert_true(S_ISLNK(mode_of(copy, "src/link")));
    assert_true(S_ISDIR(mode_of(copy, "empty")));
    assert_true(mode_of(copy, "run.sh") & S_IXUSR);
    assert_false(mode_of(copy, "src/é \xff.txt") & S_IXUSR);
}

static void test_only_the_contents_decide_the_digest(void **state)
{
    const char *old = sample_folder("data"), *digest = digest_of_folder(sample_folder("data"));
    const struct timespec long_ago[2] = { { .tv_sec = 1000 }, { .tv_sec = 1000 } };

    assert_int_equal(utimensat(AT_FDCWD, path_join(arena, old, "run.sh"), long_ago, 0), 0);
    assert_string_equal(digest_of_folder(old), digest);
    assert_string_not_equal(digest_of_folder(sample_folder("date")), digest);
}

static void test_a_file_that_shrank_while_it_was_packed_is_an_error(void **state)
{
    const char *digest;

    assert_fails(pack(sample_folder("da"), new_file(), &digest), ERROR_CONFLICT);
}

static void test_a_folder_that_became_a_link_since_it_was_listed_is_not_packed(void **state)
{
    const char *root = sample_folder("data"), *src = path_join(arena, root, "src"), *digest;

    assert_ok(folder_remove(src, err));
    assert_ok(symlink(path_join(arena, sample_folder("mine"), "src"), src));
    assert_fails(pack(root, new_file(), &digest), ERROR_CONFLICT);
}

static void test_an_archive_that_was_cut_short_is_invalid(void **state)
{
    const char *digest;
    int fd = new_file();

    assert_ok(pack(sample_folder("data"), fd, &digest));
    assert_int_equal(ftruncate(fd, lseek(fd, 0, SEEK_END) / 2), 0);
    assert_fails(archive_unpack(arena, fd, temporary_folder(), err), ERROR_INVALID);
}

static void test_a_link_may_climb_only_at_its_start_and_not_past_the_top(void **state)
{
    const struct {
        const char *path, *target;
        bool inside;
    } cases[] = {
        { "l", "a/b", true },         { "l", ".", true },         { "l", "..a/...", true },
        { "a/b/l", "../../c", true }, { "a/l", ".//../c", true }, { "l", "..", false },
        { "l", "./..", false },       { "l", "/a", false },       { "a/l", "../../c", false },
        { "a/l", "b/../c", false },   { "a/l", ".../..", false },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(archive_link_stays_inside(c->path, c->target), c->inside);
}

struct forged {
    const char *path;
    mode_t type; /* 0 for a hard link */
    const char *target;
};

/* An archive that archive_pack() would not write. */
static int forge(const struct forged *entries)
{
    struct archive *archive = archive_write_new();
    int fd = new_file();

    archive_write_set_format_gnutar(archive);
    archive_write_add_filter_zstd(archive);
    archive_write_set_bytes_in_last_block(archive, 1);
    assert_int_equal(archive_write_open_fd(archive, fd), ARCHIVE_OK);
    for (; entries->path; entries++) {
        struct archive_entry *entry = archive_entry_new();

        archive_entry_copy_pathname(entry, entries->path);
        archive_entry_set_filetype(entry, entries->type ? entries->type : AE_IFREG);
        (entries->type ? archive_entry_copy_symlink : archive_entry_copy_hardlink)(entry,
                                                                                   entries->target);
        assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
        archive_entry_free(entry);
    }
    assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
    return fd;
}

static void test_an_archive_cannot_leave_its_folder(void **state)
{
    const char *outer = temporary_folder(), *root = path_join(arena, outer, "job");
    const struct forged cases[][4] = {
        { { "../out", AE_IFREG } },
        { { "a/../../out", AE_IFDIR } },
        { { path_join(arena, outer, "out"), AE_IFREG } },
        { { "l", AE_IFLNK, ".." }, { "l/out", AE_IFREG } },
        { { "l", AE_IFLNK, outer }, { "l/out", AE_IFREG } },
        { { "a/up", AE_IFLNK, ".." }, { "l", AE_IFLNK, "a/up/.." } },
        { { "a//l", AE_IFLNK, "../.." } },
        { { "./l", AE_IFLNK, ".." } },
        { { "hard", 0, "../out" } },
        { { "pipe", AE_IFIFO } },
        { { "a", AE_IFLNK, "." }, { "a/l", AE_IFLNK, ".." }, { "l/out", AE_IFREG } },
    };
    struct texts names;

    for (EACH_CASE(c, cases)) {
        assert_ok(folder_make(arena, root, 0700, err));
        int result = archive_unpack(arena, forge(*c), root, err);

        assert_ok(folder_list(arena, outer, &names, err));
        assert_string_equal(texts_join(arena, names, " "), "job");
        assert_fails(result, ERROR_INVALID);
        assert_ok(folder_remove(root, err));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_folder_comes_back_as_it_was_packed),
        TEST(test_only_the_contents_decide_the_digest),
        TEST(test_a_file_that_shrank_while_it_was_packed_is_an_error),
        TEST(test_a_folder_that_became_a_link_since_it_was_listed_is_not_packed),
        TEST(test_an_archive_that_was_cut_short_is_invalid),
        TEST(test_a_link_may_climb_only_at_its_start_and_not_past_the_top),
        TEST(test_an_archive_cannot_leave_its_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
