#include "environment/builds.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "berth/os/secret_mask.h"

#define CHECK_TIMEOUT_MS (300 * SECOND_MS)
#define LONGEST_STAGING_MS DAY_MS

#define RECORD struct build
static const struct schema build_schema =
    SCHEMA(RECORD_FIELD(view, build_view_schema), FIELD(key), FIELD(pins), FIELD(tries));
#undef RECORD

const char *builds_path(struct arena *arena, const struct agent *agent, const char *name)
{
    return text_format(arena, "%s/environments/%s", agent->profile.work_dir, name);
}

const char *build_path(struct arena *arena, const struct build *build, const char *name)
{
    return path_join(arena, build->view.folder, name);
}

/* Reads up to COUNT numbers from one of the build's files, and returns how many there were. */
static size_t read_numbers(struct arena *arena, const struct build *build, const char *name,
                           int64_t *numbers, size_t count)
{
    struct bytes text = bytes_of("");
    struct error ignored;
    size_t found = 0;

    if (file_read(arena, build_path(arena, build, name), KIB, &text, &ignored) < 0)
        return 0;
    struct texts words = text_words(arena, text.data, BLANKS);

    while (found < MIN(count, words.count) && read_integer(words.items[found], &numbers[found]))
        found++;
    return found;
}

static void read_state(struct arena *arena, struct build *build, struct texts files)
{
    enum {
        STATUS,
        SECONDS,
        KIBIBYTES,
        FIELDS
    };
    struct build_view *view = &build->view;
    int64_t end[FIELDS] = { 0 };
    bool has_ended = read_numbers(arena, build, "exit", end, FIELDS) == FIELDS;

    view->state = texts_have(files, "unwanted")  ? BUILD_REMOVING
                  : texts_have(files, "damaged") ? BUILD_DAMAGED
                  : has_ended                    ? (end[STATUS] ? BUILD_FAILED : BUILD_READY)
                  : texts_have(files, "started") ? BUILD_RUNNING
                                                 : BUILD_WAITING;
    view->build_s = MIN(end[SECONDS], LIMIT_BUILD_S);
    view->bytes = MIN(end[KIBIBYTES], LIMIT_TREE_BYTES) * KIB;
    view->started_at = file_modified_at(build_path(arena, build, "started"));
    view->used_at = file_modified_at(build_path(arena, build, "used"));
    build->submitted_at = file_modified_at(build_path(arena, build, "submitted"));
}

/* Listing the folder first also makes an NFS client see the files that a node has written. */
int build_load(struct arena *arena, const struct agent *agent, const char *name,
               struct build *build, struct error *err)
{
    const char *folder = builds_path(arena, agent, name);
    struct texts files;

    if (folder_list(arena, folder, &files, err) < 0
        || file_load(arena, path_join(arena, folder, "build.json"), &build_schema, build, err) < 0)
        return err->kind == ERROR_INTERNAL ? -1 : 0;
    if (!build->view.id || !is_hex(build->view.id, ATTEMPT_ID_LENGTH))
        return 0;
    build->view.folder = builds_path(arena, agent, build->view.id);
    read_state(arena, build, files);
    return 1;
}

static int compare_last_use(const void *a, const void *b)
{
    const struct build *x = a, *y = b;

    return (x->view.used_at < y->view.used_at) - (x->view.used_at > y->view.used_at);
}

int builds_list(struct arena *arena, const struct agent *agent, struct builds *builds,
                struct error *err)
{
    struct texts names;
    struct build build;

    *builds = (struct builds){ 0 };
    if (folder_list(arena, builds_path(arena, agent, ""), &names, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    FOR_EACH (name, names) {
        const char *path = builds_path(arena, agent, *name);
        bool is_id = is_hex(*name, ATTEMPT_ID_LENGTH);
        int found = is_id ? build_load(arena, agent, *name, &build, err)
                          : access(path, F_OK) == 0 || errno != ENOENT;

        if (found < 0
            || (!found && clock_now() - file_modified_at(path) > LONGEST_STAGING_MS
                && folder_remove(path, err) < 0))
            return -1;
        if (found && is_id)
            LIST_ADD(arena, *builds, build);
    }
    if (builds->count > 1)
        qsort(builds->items, builds->count, sizeof build, compare_last_use);
    return 0;
}

int build_publish(struct arena *arena, const struct agent *agent, const struct build *build,
                  struct error *err)
{
    if (file_save(arena, build_path(arena, build, "build.json"), &build_schema, build, err) < 0)
        return -1;
    return link_replace(arena, builds_path(arena, agent, build->key), build->view.id, err);
}

int build_mark(struct arena *arena, const struct build *build, const char *name, const char *text,
               struct error *err)
{
    const char *path = build_path(arena, build, name),
               *draft = text_format(arena, "%s.%s", path, random_hex(arena, 8));

    if (file_write(draft, bytes_of(text), 0600, err) < 0)
        return -1;
    return rename(draft, path) < 0 ? fail_errno(err, "cannot write %s", path) : 0;
}

void builds_retire(struct arena *arena, const struct agent *agent, struct texts ids)
{
    struct error ignored; /* on a full disk, the environments loop still removes the build */

    FOR_EACH (id, ids)
        if (is_hex(*id, ATTEMPT_ID_LENGTH))
            file_append(arena, path_join(arena, builds_path(arena, agent, *id), "unwanted"),
                        bytes_of(""), false, &ignored);
}

/* A check that cannot be finished proves nothing. The wrapper checks again before each job. */
void build_verify(struct arena *arena, struct build *build, int64_t max_age_s)
{
    struct process check = { TEXTS("/bin/bash", build_path(arena, build, "check.sh")),
                             process_variables(arena, TEXTS("PATH")), .folder = "/" };
    int64_t checked_at = file_modified_at(build_path(arena, build, "checked"));
    struct process_result result = { 0 };
    struct error ignored;

    if (build->view.state != BUILD_READY || llabs(clock_now() - checked_at) < max_age_s * SECOND_MS)
        return;
    bool is_damaged = process_run(arena, &check, CHECK_TIMEOUT_MS, &result, &ignored) == 0
                      && (result.status == 1 || result.status == 127); /* or check.sh is gone */

    build_mark(arena, build, is_damaged ? "damaged" : "checked", "", &ignored);
    build->view.state = is_damaged ? BUILD_DAMAGED : BUILD_READY;
}

int build_packages(struct arena *arena, const struct build *build, struct texts *packages,
                   struct error *err)
{
    struct bytes text;

    if (file_read(arena, build_path(arena, build, "software/versions"), MIB, &text, err) < 0)
        return -1;
    struct texts lines = text_words(arena, text.data, "\n");

    *packages = (struct texts){ 0 };
    FOR_EACH (line, lines)
        if (is_package_version(*line) && packages->count < LIMIT_PACKAGES)
            LIST_ADD(arena, *packages, *line);
    return 0;
}

const char *build_log(struct arena *arena, const struct build *build, int64_t size)
{
    struct secret_mask mask = { 0 };
    struct error ignored;
    struct stat status;
    struct bytes end;
    int fd = file_open_plain(arena, build_path(arena, build, "log"), &ignored);

    if (fd < 0 || fstat(fd, &status) < 0
        || secret_mask_load(arena, build->view.folder, &mask, &ignored) < 0
        || secret_mask_read(arena, &mask, fd, MAX(0, status.st_size - size), size, false, &end,
                            &ignored)
               < 0)
        return "";
    const char *text = arena_copy(arena, end.data, end.size), *line_end = strchr(text, '\n');

    return utf8_printable_lines(arena, status.st_size > size && line_end ? line_end + 1 : text);
}
