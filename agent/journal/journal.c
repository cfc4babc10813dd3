#include "journal/journal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attempt/submission.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

#define HEAD "head.json"
#define NOTED "noted"
#define STAMP "stamp"

#define RECORD struct journal_line
static const struct schema entry_schema =
    SCHEMA(RECORD_FIELD(entry, journal_entry_schema, .former_key = "trace"),
           RECORD_FIELD(report, report_schema));
#undef RECORD

static const char *path_of(const struct journal *journal, const char *name)
{
    return agent_path(journal->arena, journal->agent, path_join(journal->arena, "journal", name));
}

static const char *day_of(struct arena *arena, int64_t time_ms)
{
    return text_until(arena, clock_format(arena, time_ms), "T");
}

static int list_days(const struct journal *journal, struct texts *days, struct error *err)
{
    struct texts names = { 0 };

    *days = (struct texts){ 0 };
    if (folder_list(journal->arena, path_of(journal, ""), &names, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    FOR_EACH (name, names)
        if (text_made_of(*name, DIGITS "-"))
            LIST_ADD(journal->arena, *days, *name);
    return 0;
}

struct journal journal_open(struct arena *arena, const struct agent *agent)
{
    struct journal journal = { arena, agent };
    struct error ignored; /* a replay then says that there is no journal */

    if (file_load(arena, path_of(&journal, HEAD), &epoch_info_schema, &journal.head, &ignored) < 0)
        journal.head = (struct epoch_info){ 0 };
    return journal;
}

const char *journal_stamp(const struct journal *journal)
{
    struct error ignored; /* there is none before the first answer */
    struct bytes stamp;

    return file_read(journal->arena, path_of(journal, STAMP), STAMP_SIZE, &stamp, &ignored) == 0
                   && stamp.size > 0
               ? stamp.data
               : NULL;
}

void journal_keep_stamp(const struct journal *journal, const char *stamp)
{
    struct error ignored; /* the poll loop also has the stamp in memory */

    if (folder_make(journal->arena, path_of(journal, ""), 0700, &ignored) == 0)
        file_write(path_of(journal, STAMP), bytes_of(stamp), 0600, &ignored);
}

/* Each line starts with its line feed, so that a line which was cut off does not damage the
 * next. */
static void add_line(struct buf *lines, const char *key, const struct schema *schema,
                     const void *record)
{
    struct arena scratch = { 0 };

    buf_printf(lines, "\n{\"%s\":%s}", key, record_write(&scratch, schema, record));
    arena_free(&scratch);
}

static int append(const struct journal *journal, struct bytes lines, bool durably,
                  struct error *err)
{
    const char *path = path_of(journal, day_of(journal->arena, clock_now()));

    return file_append(journal->arena, path, lines, durably, err);
}

/* Updates the head, and removes the old days; or all days, if they were another lab's. The head is
 * saved first, so that it never claims days that are gone. */
static int keep_head(struct journal *journal, const struct epoch_info *epoch_info,
                     struct error *err)
{
    const struct epoch_info *old = &journal->head;
    const char *oldest = day_of(journal->arena, clock_now() - JOURNAL_DAYS * DAY_MS);
    bool is_foreign = old->lab && epoch_info->lab != old->lab;
    struct epoch_info head = *epoch_info;
    struct texts days;

    if (list_days(journal, &days, err) < 0)
        return -1;
    head.now = 0;
    head.since = old->since && !is_foreign ? old->since : epoch_info->now;
    if (days.count > 0 && strcmp(days.items[0], oldest) < 0)
        head.since = MAX(head.since, epoch_info->now - JOURNAL_DAYS * DAY_MS);
    if (!record_equal(&epoch_info_schema, old, &head)
        && (folder_make(journal->arena, path_of(journal, ""), 0700, err) < 0
            || file_save(journal->arena, path_of(journal, HEAD), &epoch_info_schema, &head, err)
                   < 0))
        return -1;
    FOR_EACH (day, days)
        if (is_foreign || strcmp(*day, oldest) < 0)
            unlink(path_of(journal, *day));
    return 0;
}

/* An order's line in `noted`. Seats are filled only once, so after that only a stopped seat calls
 * for a new journal entry. */
static const char *mark_of(struct arena *arena, const struct order *order)
{
    size_t stops = 0;

    FOR_EACH (seat, order->seats)
        stops += seat->stop;
    return text_format(arena, "%s.%zu\n", order->attempt_id, stops);
}

int journal_note(struct journal *journal, struct orders *orders, struct error *err)
{
    struct arena *arena = journal->arena;
    struct buf lines = { .arena = arena }, marks = { .arena = arena };
    struct error ignored; /* without `noted`, journal lines are merely repeated */
    struct bytes noted;

    if (orders->orders.count == 0
        || file_read(arena, path_of(journal, NOTED), 64 * MIB, &noted, &ignored) < 0)
        noted = bytes_of("");
    FOR_EACH (order, orders->orders) {
        if (!order->permit || strstr(noted.data, mark_of(arena, order)))
            continue;
        buf_printf(&marks, "%s", mark_of(arena, order));
        add_line(&lines, "entry", &journal_entry_schema,
                 &(struct journal_entry){ *order, orders->epoch_info.now });
    }
    if (keep_head(journal, &orders->epoch_info, err) < 0
        || (lines.size > 0 && append(journal, buf_bytes(&lines), true, err) < 0)) {
        FOR_EACH (order, orders->orders)
            order->permit &= strstr(noted.data, order->attempt_id) != NULL;
        return -1;
    }
    if (lines.size > 0)
        file_append(arena, path_of(journal, NOTED), buf_bytes(&marks), false, &ignored);
    return 0;
}

void journal_forget_others(const struct journal *journal, const struct orders *orders)
{
    struct buf marks = { .arena = journal->arena };
    struct error ignored; /* `noted` then stays as it is, as on a full disk */

    FOR_EACH (order, orders->orders)
        if (order->permit)
            buf_printf(&marks, "%s", mark_of(journal->arena, order));
    if (file_write(path_of(journal, NOTED ".new"), buf_bytes(&marks), 0600, &ignored) == 0)
        rename(path_of(journal, NOTED ".new"), path_of(journal, NOTED));
}

void journal_retire(struct arena *arena, const struct agent *agent, const char *attempt_id)
{
    struct buf line = { .arena = arena };
    struct error ignored; /* the gate and folder can give most of the report again */
    struct report report;

    if (final_report_load(arena, agent, attempt_id, &report, &ignored) > 0) {
        add_line(&line, "report", &report_schema, &report);
        append(&(struct journal){ arena, agent }, buf_bytes(&line), false, &ignored);
    }
    submission_forget(arena, agent, attempt_id);
}

static int read_day(const char *path, journal_reader *read, void *context, struct error *err)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    int result = 0;

    if (!file)
        return fail_errno(err, "cannot read %s", path);
    while (result == 0 && getline(&line, &room, file) > 0) {
        struct arena arena = { 0 };
        struct journal_line entry;

        if (record_read(&arena, &entry_schema, bytes_of(line), &entry, err) == 0)
            result = read(context, &entry, err);
        arena_free(&arena);
    }
    if (result == 0 && ferror(file))
        result = fail_errno(err, "cannot read %s", path);
    free(line);
    fclose(file);
    return result;
}

int journal_read(const struct journal *journal, int64_t from, journal_reader *read, void *context,
                 struct error *err)
{
    const char *first = day_of(journal->arena, MAX(1, from));
    struct texts days;

    if (list_days(journal, &days, err) < 0)
        return -1;
    int result = 0;

    FOR_EACH (day, days)
        if (result == 0 && strcmp(*day, first) >= 0)
            result = read_day(path_of(journal, *day), read, context, err);
    return result;
}
