#include "attempt/tidy.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attempt/gate.h"
#include "attempt/secrets.h"
#include "attempt/stage.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "files/cache.h"
#include "signed/signed_runs.h"

#define UNRUN_LIFETIME_S (7 * DAY_S)
#define CACHE_LIFETIME_S (7 * DAY_S)
#define GATE_LIFETIME_S (366 * DAY_S)
#define LONGEST_STAGING_S 3600
#define LONGEST_WAIT_S (30 * DAY_S) /* how long a forgotten attempt may wait in a queue */

static bool is_older(const struct stat *status, int64_t seconds)
{
    return clock_now() / SECOND_MS - status->st_mtime >= seconds;
}

/* In this function and the next, a file that cannot be read counts as new, and so is kept. */
static bool is_unchanged_for(const char *path, int64_t seconds)
{
    struct stat status;

    return lstat(path, &status) == 0 && is_older(&status, seconds);
}

static bool is_all_unchanged_for(const char *path, int64_t seconds)
{
    struct arena arena = { 0 };
    struct texts names = { 0 };
    struct error ignored;
    struct stat status;
    bool old = lstat(path, &status) == 0 && is_older(&status, seconds)
               && (!S_ISDIR(status.st_mode) || folder_list(&arena, path, &names, &ignored) == 0);

    for (size_t i = 0; old && i < names.count; i++)
        old = is_all_unchanged_for(path_join(&arena, path, names.items[i]), seconds);
    arena_free(&arena);
    return old;
}

/* The name of an attempt's folder or gate ends in the attempt id. NULL for any other PATH. */
static const char *attempt_id_of(const char *path)
{
    const char *name = path_base(path),
               *attempt_id = strchr(name, '-') ? strchr(name, '-') + 1 : name;

    return is_hex(attempt_id, ATTEMPT_ID_LENGTH) ? attempt_id : NULL;
}

/* Reads the gate of the attempt at PATH. False if that fails, or if the agent still follows the
 * attempt. */
static bool read_unfollowed_gate(struct arena *arena, const struct agent *agent, const char *path,
                                 struct gate *gate)
{
    struct error ignored;

    return !agent_has_attempt(arena, agent, attempt_id_of(path))
           && gate_read(arena, batch_gate(arena, agent->profile.work_dir, attempt_id_of(path)),
                        path, gate, &ignored)
                  == 0;
}

static bool is_over(struct arena *arena, const struct agent *agent, const char *path)
{
    struct gate gate;

    return read_unfollowed_gate(arena, agent, path, &gate) && (gate.closed || gate.purged);
}

/* Erases the secrets of an attempt that was dropped from the orders, or whose staging was cut off.
 * An attempt with an open gate may be another agent's, or may still start, so its secrets stay
 * longer. */
static void sweep_secrets(struct arena *arena, const struct agent *agent, const char *folder)
{
    struct gate gate;

    if (is_unchanged_for(path_join(arena, folder, SECRETS_FILE), LONGEST_STAGING_S)
        && read_unfollowed_gate(arena, agent, folder, &gate)
        && (gate.closed || gate.purged || is_unchanged_for(folder, LONGEST_WAIT_S)))
        secrets_erase(arena, folder);
}

/* Only the gate can prove that an attempt never ran. Testing for the start record first saves
 * reading the gate of every attempt that did run. */
static bool never_ran(struct arena *arena, const struct agent *agent, const char *folder)
{
    struct gate gate;

    return !file_exists(path_join(arena, folder, "start.0"))
           && read_unfollowed_gate(arena, agent, folder, &gate) && gate.closed && !gate.purged
           && gate.runs.count == 0;
}

/* The seats of an attempt, which are numbered without gaps. */
static struct texts seats_of(struct arena *arena, const char *folder)
{
    struct texts seats = { 0 };

    while (file_exists(batch_seat(arena, folder, (int64_t)seats.count)))
        LIST_ADD(arena, seats, batch_seat(arena, folder, (int64_t)seats.count));
    return seats;
}

/* Removes the job's files from the folder of an attempt that never ran. Returns whether the whole
 * folder is due for removal. */
static bool empty_if_unrun(struct arena *arena, const struct agent *agent, const char *folder)
{
    struct error ignored; /* the whole folder is removed later anyway */

    if (!never_ran(arena, agent, folder))
        return false;
    if (is_all_unchanged_for(folder, UNRUN_LIFETIME_S))
        return true;

    struct texts seats = seats_of(arena, folder);

    FOR_EACH (seat, seats)
        if (file_exists(path_join(arena, *seat, "built"))
            && is_unchanged_for(*seat, LONGEST_STAGING_S / 60))
            written_remove(arena, *seat, &ignored);
    return false;
}

static bool has_expired(struct arena *arena, const struct agent *agent, const char *folder)
{
    int64_t keep_s = agent->profile.keep_s;
    struct error ignored;
    const char *gate = batch_gate(arena, agent->profile.work_dir, attempt_id_of(folder));

    return keep_s && is_unchanged_for(folder, keep_s)
           && (is_unchanged_for(gate, keep_s) || file_check(gate, &ignored) == 0)
           && is_over(arena, agent, folder) && is_all_unchanged_for(folder, keep_s);
}

/* The real path of PATH, with a '/' at its end. */
static const char *real_folder(struct arena *arena, const char *path)
{
    return path_join(arena, text_or(path_real(arena, path), path), "");
}

static bool contains_any(struct arena *arena, const char *folder, struct texts real_paths)
{
    const char *real = real_folder(arena, folder);

    FOR_EACH (path, real_paths)
        if (text_after(*path, real))
            return true;
    return false;
}

static bool remove_or_warn(const char *path)
{
    struct error err;
    bool removed = folder_remove(path, &err) == 0;

    if (!removed)
        log_event(LOG_WARNING, NO_FIELDS, "%s", err.text);
    return removed;
}

/* The paths of the attempts in jobs/ or gates/. None if they cannot all be listed. */
static struct texts list_attempts(struct arena *arena, const struct agent *agent, const char *name)
{
    const char *folder = path_join(arena, agent->profile.work_dir, name);
    struct texts names, paths = { 0 };
    struct error ignored; /* there may be none yet */

    if (folder_list(arena, folder, &names, &ignored) < 0)
        return paths;
    FOR_EACH (each, names)
        if (attempt_id_of(*each))
            LIST_ADD(arena, paths, path_join(arena, folder, *each));
    return paths;
}

/* A folder that is due for removal stays while the `work` of a folder that is not due leads into
 * it, as after --resume. */
static void tidy_jobs(struct arena *arena, const struct agent *agent, struct texts folders,
                      struct folder_use use, struct texts *expired)
{
    struct texts due = { 0 }, staying = { 0 }, in_use = { 0 };

    FOR_EACH (folder, folders) {
        struct arena scratch = { 0 };

        sweep_secrets(&scratch, agent, *folder);
        struct texts *list =
            (has_expired(&scratch, agent, *folder) || empty_if_unrun(&scratch, agent, *folder))
                    && !texts_have(use.attempt_ids, attempt_id_of(*folder))
                ? &due
                : &staying;

        LIST_ADD(arena, *list, *folder);
        arena_free(&scratch);
    }
    if (due.count == 0)
        return;
    FOR_EACH (folder, staying)
        LIST_ADD(arena, in_use, real_folder(arena, path_join(arena, *folder, "work")));
    FOR_EACH (path, use.paths)
        LIST_ADD(arena, in_use, real_folder(arena, *path));
    FOR_EACH (folder, due)
        if (!contains_any(arena, *folder, in_use) && remove_or_warn(*folder))
            LIST_ADD(arena, *expired, attempt_id_of(*folder));
}

static void tidy_gates(const struct agent *agent)
{
    struct arena arena = { 0 };
    struct texts gates = list_attempts(&arena, agent, "gates");

    FOR_EACH (gate, gates) {
        struct arena scratch = { 0 };

        if (is_unchanged_for(*gate, GATE_LIFETIME_S) && is_over(&scratch, agent, *gate))
            remove_or_warn(*gate);
        arena_free(&scratch);
    }
    arena_free(&arena);
}

/* Lists the $BERTH_INPUTS folders of the attempts that the agent still follows. Returns whether one
 * of those attempts still has its folder to build. */
static bool list_inputs(struct arena *arena, const struct agent *agent, struct texts folders,
                        struct texts *inputs)
{
    bool is_needed = false;

    FOR_EACH (folder, folders) {
        struct texts seats = agent_has_attempt(arena, agent, attempt_id_of(*folder))
                                 ? seats_of(arena, *folder)
                                 : (struct texts){ 0 };

        FOR_EACH (seat, seats)
            LIST_ADD(arena, *inputs, path_real(arena, path_join(arena, *seat, "inputs")));
        is_needed |= seats.count > 0 && file_exists(path_join(arena, *folder, UNFINISHED_FILE));
    }
    return is_needed;
}

/* Pieces are kept longer while a queued attempt still has to build its folder from them. */
static void tidy_cache(struct arena *arena, const struct agent *agent, struct texts folders,
                       int64_t unused_s)
{
    struct texts inputs = { 0 };
    bool is_needed = list_inputs(arena, agent, folders, &inputs);

    cache_tidy(agent, is_needed ? MAX(unused_s, LONGEST_WAIT_S) : unused_s, inputs);
}

void tidy_cache_now(struct arena *arena, const struct agent *agent)
{
    tidy_cache(arena, agent, list_attempts(arena, agent, "jobs"), 0);
}

int64_t tidy_work_dir(struct arena *arena, const struct agent *agent, struct folder_use use,
                      struct texts *expired)
{
    struct texts folders = list_attempts(arena, agent, "jobs");

    tidy_jobs(arena, agent, folders, use, expired);
    tidy_gates(agent);
    signed_runs_tidy(agent);
    tidy_cache(arena, agent, folders, CACHE_LIFETIME_S);
    remove_or_warn(
        path_join(arena, agent->profile.work_dir, "shelf")); /* an earlier release's cache */
    return (int64_t)folders.count;
}

static void remove_working_files(struct arena *arena, const char *seat)
{
    struct texts kinds = TEXTS("arrived", "asked", "attach", "batch", "beat", "bin", "cancels",
                               "devices", "enter", "env", "environment", "gpus", "hosts", "inputs",
                               "launched", "logged", "order", "permit", "prolog", "python", "self",
                               "shell", "spec", "task", "unlaunched", "used", "warn_at", "warned");
    struct error ignored; /* a file that stays takes little space */
    struct texts names;

    folder_list(arena, seat, &names, &ignored);
    FOR_EACH (name, names)
        if (texts_have(kinds, text_until(arena, *name, ".")))
            folder_remove(path_join(arena, seat, *name), &ignored);
    for (const char *const *part = wrapper_parts; *part; part++)
        if (texts_have(names, *part))
            unlink(path_join(arena, seat, *part));
}

void tidy_ended(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
                const struct job_files *files)
{
    const char *gate = batch_gate(arena, agent->profile.work_dir, order->attempt_id);
    struct error err;
    bool is_over = order->attempt_has_ended && gate_closed_at(arena, gate);
    struct texts seats = is_over ? seats_of(arena, files->folder) : (struct texts){ 0 };

    /* The server's word is not enough: the gate, or a task's own exit record, must show the end. */
    if (files->is_copy && (is_over || file_exists(path_join(arena, files->seat, "end")))
        && written_prune(arena, &files->written, &err) < 0)
        log_job(LOG_WARNING, order->job_id, "its unchanged files stay: %s", err.text);
    FOR_EACH (seat, seats)
        remove_working_files(arena, *seat);

    /* A gate with a run needs no `made`: that run's link shows that the gate was not purged. */
    if (is_over && file_exists(path_join(arena, gate, "gate.1")))
        unlink(path_join(arena, gate, "made"));
}

int tidy_remove_seat(struct arena *arena, const struct agent *agent,
                     const struct fetch_order *order, struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->attempt_id);
    struct gate gate;

    if (agent->profile.signers.count > 0)
        return fail(err, ERROR_REFUSED,
                    "this agent runs only signed jobs, so it removes no results for the server");
    if (gate_read(arena, batch_gate(arena, agent->profile.work_dir, order->attempt_id), folder,
                  &gate, err)
        < 0)
        return -1;
    if (!gate.closed && !gate.purged)
        return fail(err, ERROR_REFUSED, "its job may still run");
    if (written_remove(arena, batch_seat(arena, folder, order->seat), err) < 0)
        return -1;

    struct texts seats = seats_of(arena, folder);

    FOR_EACH (seat, seats)
        if (file_exists(path_join(arena, *seat, "work")))
            return 0;
    return folder_remove(folder, err);
}
