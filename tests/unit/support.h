/* What every unit test has: an arena that is emptied after it, an error, and a few assertions. */
#ifndef TESTS_UNIT_SUPPORT_H
#define TESTS_UNIT_SUPPORT_H

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/process.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

static struct arena arena[1];
static struct error err[1];
static size_t current_case; /* from 1; 0 outside a table */

static inline int clean_up(void **state)
{
    if (current_case)
        print_error("in case %zu\n", current_case);
    current_case = 0;
    arena_free(arena);
    return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, clean_up)

static inline bool enter_case(size_t index, size_t count)
{
    current_case = index < count ? index + 1 : 0;
    return index < count;
}

/* for (EACH_CASE(c, cases)) walks an array, and a failure says in which row. */
#define EACH_CASE(c, cases)                                                                        \
    __typeof__((cases)[0]) *(c) = (cases);                                                         \
    enter_case((size_t)((c) - (cases)), COUNT(cases));                                             \
    (c)++

#define assert_ok(call) assert_string_equal((call) < 0 ? err->text : "ok", "ok")
#define assert_fails(call, expected)                                                               \
    assert_string_equal((call) < 0 ? error_name(err->kind) : "ok", error_name(expected))

/* Either may be NULL. */
#define assert_text(text, expected)                                                                \
    assert_string_equal(text_or(text, "<NULL>"), text_or(expected, "<NULL>"))
#define assert_contains(text, part) assert_text(narrowed_to(text, part), part)

static inline const char *narrowed_to(const char *text, const char *part)
{
    return text && strstr(text, part) ? part : text;
}

/* Unlike TEXTS(), this outlives the block. NULL gives none. */
static inline struct texts words(const char *text)
{
    return text_words(arena, text_or(text, ""), " ");
}

static inline const char *repeated(char character, size_t count)
{
    return memset(arena_alloc(arena, count + 1), character, count);
}

static inline void remove_folder(void *path)
{
    folder_remove(path, err);
}

/* An empty folder that goes with the arena. */
static inline const char *temporary_folder(void)
{
    const char *path = text_format(arena, "%s/berth-unit-%ld-%p", text_or(getenv("TMPDIR"), "/tmp"),
                                   (long)getpid(), arena_alloc(arena, 1));

    assert_int_equal(mkdir(path, 0700), 0);
    arena_defer(arena, remove_folder, (void *)path);
    return path;
}

static inline void put_file(const char *folder, const char *name, const char *text)
{
    const char *path = path_join(arena, folder, name);

    assert_ok(folder_make(arena, path_parent(arena, path), 0700, err));
    assert_ok(file_replace(arena, path, bytes_of(text), 0600, err));
}

static inline const char *get_file(const char *folder, const char *name)
{
    struct bytes contents;

    assert_ok(file_read(arena, path_join(arena, folder, name), MIB, &contents, err));
    return contents.data;
}

/* What follows the first MARK in TEXT. */
static inline const char *past(const char *text, const char *mark)
{
    assert_contains(text, mark);
    return strstr(text, mark) + strlen(mark);
}

/* TEXT up to the first MARK, or all of it. */
static inline const char *before_mark(const char *text, const char *mark)
{
    const char *end = strstr(text, mark);

    return end ? arena_copy(arena, text, end - text) : text;
}

/* localtime_r() would go on in the zone that it first saw. */
static inline void set_time_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

/* What real Slurm did for the first command in a recording that starts with COMMAND. */
static inline struct process_result recorded(const char *name, const char *command)
{
    const char *file = get_file(TEST_DATA "/transcripts/slurm-22.05", name);
    const char *record = past(file, text_format(arena, "\n$ %s", command));

    return (struct process_result){
        .status = (int)strtol(past(record, "\nexit: "), NULL, 10),
        .out = before_mark(past(record, "--- stdout\n"), "--- stderr\n"),
        .errors = before_mark(past(record, "--- stderr"), "\n\n"),
    };
}

/* Puts recorded rows into the columns that Berth asks for: "$2" in FORM is a row's third field. */
static inline const char *recast(const char *rows, const char *form)
{
    struct texts lines = text_words(arena, rows, "\n");
    struct buf out = { .arena = arena };

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');

        for (const char *c = form; *c; c++) {
            if (*c != '$') {
                buf_add(&out, c, 1);
                continue;
            }
            size_t column = *++c - '0';

            assert_true(column < fields.count);
            buf_printf(&out, "%s", fields.items[column]);
        }
        buf_printf(&out, "\n");
    }
    return buf_text(&out);
}

#endif
