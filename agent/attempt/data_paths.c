#include "attempt/data_paths.h"

#include <inttypes.h>
#include <unistd.h>

#include "attempt/stage.h"
#include "berth/os/file.h"

#define RECORD struct data_path
static const struct schema path_schema =
    SCHEMA(FIELD(reference), FIELD(path), FIELD(tree), FIELD(entries));
#undef RECORD

#define RECORD struct data_paths
static const struct schema paths_schema =
    SCHEMA(LIST_FIELD(paths, path_schema), FIELD(problem), FIELD(may_pass));
#undef RECORD

static const char *record_path(struct arena *arena, const struct agent *agent,
                               const char *attempt_id)
{
    return agent_path(arena, agent, path_join(arena, AGENT_DATA_PATHS, attempt_id));
}

bool data_paths_are_due(struct arena *arena, const struct agent *agent, const struct order *order)
{
    return order->data.count > 0 && !file_exists(record_path(arena, agent, order->attempt_id));
}

int data_paths_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    const struct data_paths *paths, struct error *err)
{
    if (folder_make(arena, agent_path(arena, agent, AGENT_DATA_PATHS), 0700, err) < 0)
        return -1;
    return file_save(arena, record_path(arena, agent, attempt_id), &paths_schema, paths, err);
}

static const struct data_path *find(const struct data_paths *record, const char *reference)
{
    FOR_EACH (path, record->paths)
        if (text_equal(path->reference, reference))
            return path;
    return NULL;
}

/* Counting reads only folders, which is quick even where to look at each file is slow. */
static void add_check(struct buf *checks, const struct data_path *data)
{
    buf_printf(checks,
               "(($(find %s ! -type d -print0 | tr -cd '\\000' | wc -c) >= %" PRId64
               ")) 2>/dev/null || exit %d\n",
               text_quote(checks->arena, data->path), data->entries, EXIT_PURGED);
}

int data_paths_lines(struct arena *arena, const struct agent *agent, const char *attempt_id,
                     const struct needs *needs, struct data_lines *lines, struct error *err)
{
    struct texts versions = data_versions_among(arena, needs->data);
    struct buf variables = { .arena = arena }, checks = { .arena = arena };
    struct data_paths record = { 0 };

    if (versions.count > 0
        && file_load(arena, record_path(arena, agent, attempt_id), &paths_schema, &record, err) < 0)
        return -1;
    if (record.problem)
        return fail(err, record.may_pass ? ERROR_INTERNAL : ERROR_REFUSED, "%s", record.problem);
    FOR_EACH (reference, versions) {
        const struct data_path *data = find(&record, *reference);

        if (!data)
            return fail(err, ERROR_REFUSED, "the server's order lacks its data set %s", *reference);
        buf_printf(&variables, "export %s=%s\n", data_variable(arena, *reference),
                   text_quote(arena, data->path));
        if (data->tree)
            add_check(&checks, data);
    }
    *lines = (struct data_lines){ buf_text(&variables), buf_text(&checks) };
    return 0;
}

static bool is_ordered(const struct orders *orders, const char *attempt_id)
{
    FOR_EACH (order, orders->orders)
        if (text_equal(order->attempt_id, attempt_id))
            return true;
    return false;
}

int data_paths_tidy(struct arena *arena, const struct agent *agent, const struct orders *orders,
                    struct texts *trees, struct error *err)
{
    struct texts attempt_ids;

    if (folder_list(arena, agent_path(arena, agent, AGENT_DATA_PATHS), &attempt_ids, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    FOR_EACH (attempt_id, attempt_ids) {
        const char *path = record_path(arena, agent, *attempt_id);
        struct data_paths record = { 0 };

        if (!is_ordered(orders, *attempt_id) && !agent_has_attempt(arena, agent, *attempt_id))
            unlink(path);
        else if (file_load(arena, path, &paths_schema, &record, err) < 0)
            return -1;
        FOR_EACH (data, record.paths)
            texts_add_once(arena, trees, data->tree);
    }
    return 0;
}
