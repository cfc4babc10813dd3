/* Autostart by cron: one line in the user's crontab, recognised by the comment at its end. The
 * other lines stay as they are. */
#include <string.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "daemon/autostart.h"
#include "daemon/daemon.h"

static int render(struct arena *arena, const struct autostart *autostart, const char **text,
                  struct error *err)
{
    *text = text_format(arena, "*/5 * * * * %s revive --dir %s >/dev/null 2>&1 # %s\n",
                        text_quote(arena, autostart->program),
                        text_quote(arena, autostart->agent->dir), autostart->name);
    return 0;
}

bool cron_leave_out(const char *table, const char *name, struct buf *others)
{
    const char *tag = text_format(others->arena, " # %s", name);
    struct texts lines = text_split(others->arena, table, '\n');
    bool found = false;

    FOR_EACH (line, lines) {
        if (strstr(*line, tag))
            found = true;
        else if (**line || line != LIST_LAST(lines))
            buf_printf(others, "%s\n", *line);
    }
    return found;
}

/* Reads the crontab without the agent's line, and returns 1 if that line was there. A crontab that
 * cannot be read is an error, or its other lines would be lost. */
static int read_others(const struct autostart *autostart, struct buf *others, struct error *err)
{
    const char *table = "";

    if (autostart_run(others->arena, TEXTS("crontab", "-l"), &table, err) < 0
        && !strstr(err->text, "no crontab"))
        return -1;
    return cron_leave_out(table, autostart->name, others);
}

static int install(const struct autostart *autostart, const struct buf *table, struct error *err)
{
    const char *path = agent_path(table->arena, autostart->agent, "crontab");

    if (file_write(path, buf_bytes(table), 0600, err) < 0)
        return -1;
    int result = autostart_run(table->arena, TEXTS("crontab", path), NULL, err);

    unlink(path);
    return result;
}

static int add(struct arena *arena, const struct autostart *autostart, const char *text,
               struct error *err)
{
    struct buf table = { .arena = arena };

    if (read_others(autostart, &table, err) < 0)
        return -1;
    buf_printf(&table, "%s", text);
    return install(autostart, &table, err);
}

static int remove_line(struct arena *arena, const struct autostart *autostart, struct error *err)
{
    struct buf table = { .arena = arena };
    int found = read_others(autostart, &table, err);

    return found > 0 && install(autostart, &table, err) < 0 ? -1 : found;
}

static int begin(struct arena *arena, const struct autostart *autostart, struct error *err)
{
    if (daemon_start(arena, autostart->agent->dir, err) < 0)
        return -1;

    /* daemon_start() does not set this if the agent was already running, or inside a job. */
    return daemon_set_wanted(arena, autostart->agent, true, err);
}

const struct autostart_method cron_autostart = { "cron", render, add, remove_line, begin };
