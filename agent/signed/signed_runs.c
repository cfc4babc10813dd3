#include "signed/signed_runs.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"

#define FOLDER "signed"
#define LARGEST_FILE (256 * MIB) /* enough for every try of every task of the largest group */
#define KEPT_MS (2 * SIGNATURE_LIFETIME_MS)

static const char *path_of(struct arena *arena, const struct agent *agent, const char *nonce)
{
    return agent_path(arena, agent, path_join(arena, FOLDER, nonce));
}

static int read_runs(struct arena *arena, const struct agent *agent, const char *nonce,
                     const char **runs, struct error *err)
{
    struct bytes contents;
    int result = file_read(arena, path_of(arena, agent, nonce), LARGEST_FILE, &contents, err);

    *runs = result == 0 ? contents.data : "";
    for (size_t i = 0; result == 0 && i < contents.size; i++)
        if (!contents.data[i]) /* a crash can leave a hole, which must not hide what follows */
            ((char *)contents.data)[i] = '\n';
    return result < 0 && err->kind != ERROR_NOT_FOUND ? -1 : 0;
}

/* Each line begins with its line feed, so a line that a full disk cut short does not damage the
 * next. */
static int append(struct arena *arena, const char *path, const char *lines, struct error *err)
{
    if (!file_exists(path) && folder_make(arena, path_parent(arena, path), 0700, err) < 0)
        return -1;
    return file_append(arena, path, bytes_of(lines), true, err);
}

struct entry {
    const char *verified_order, *folder;
};

/* Finds the next complete line that starts with PREFIX, from *AT on. */
static bool next_run(struct arena *arena, const char **at, const char *prefix, struct entry *entry)
{
    while ((*at = strstr(*at, prefix))) {
        struct texts words = text_words(arena, text_until(arena, ++*at, "\n"), " ");

        if (words.count == 4 && is_hex(words.items[3], DIGEST_LENGTH)) {
            *entry = (struct entry){ words.items[2], words.items[3] };
            return true;
        }
    }
    return false;
}

static const char *prefix_of(struct arena *arena, const int64_t *task)
{
    return task ? text_format(arena, "\nrun %" PRId64 " ", *task) : "\nrun ";
}

static const char *void_line(struct arena *arena, const char *verified_order)
{
    return text_format(arena, "\nvoid %s", verified_order);
}

int signed_runs_check(struct arena *arena, const struct agent *agent,
                      const struct verified_order *verified_order, struct indices tasks,
                      struct error *err)
{
    const char *runs;

    if (read_runs(arena, agent, verified_order->nonce, &runs, err) < 0)
        return -1;
    FOR_EACH (task, tasks) {
        struct texts others = { 0 };
        struct entry entry;

        for (const char *at = runs; next_run(arena, &at, prefix_of(arena, task), &entry);)
            if (!text_equal(entry.verified_order, verified_order->id)
                && !strstr(at, void_line(arena, entry.verified_order)))
                texts_add_once(arena, &others, entry.verified_order);
        if ((int64_t)others.count >= verified_order->runs)
            return fail(err, ERROR_REFUSED,
                        "it has had the %s here that its signature allows; `berth rerun` signs it "
                        "again",
                        text_counted(arena, verified_order->runs, "run"));
    }
    return 0;
}

int signed_runs_add(struct arena *arena, const struct agent *agent,
                    const struct verified_order *verified_order, struct indices tasks,
                    const char *folder, struct error *err)
{
    struct buf lines = { .arena = arena };
    const char *runs;

    if (read_runs(arena, agent, verified_order->nonce, &runs, err) < 0)
        return -1;
    FOR_EACH (task, tasks) {
        const char *work = path_join(arena, batch_seat(arena, folder, task - tasks.items), "work");

        buf_printf(&lines, "%s%s %s", prefix_of(arena, task), verified_order->id,
                   digest_of(arena, bytes_of(text_or(path_real(arena, work), work))));
    }
    /* If the permit cannot be written, this is called again and again. The lines are then already
     * there, and the file is only synced. */
    return append(arena, path_of(arena, agent, verified_order->nonce),
                  strstr(runs, buf_text(&lines)) ? "" : buf_text(&lines), err);
}

int signed_runs_void(struct arena *arena, const struct agent *agent,
                     const struct verified_order *verified_order, struct error *err)
{
    const char *runs;

    if (!verified_order->id)
        return 0;
    if (read_runs(arena, agent, verified_order->nonce, &runs, err) < 0)
        return -1;
    if (!strstr(runs, verified_order->id))
        return 0;
    return append(arena, path_of(arena, agent, verified_order->nonce),
                  void_line(arena, verified_order->id), err);
}

bool signed_runs_ran_in(struct arena *arena, const struct agent *agent, const char *nonce,
                        const int64_t *task, const char *real)
{
    struct error ignored;
    struct entry entry;
    const char *at;

    if (!real || read_runs(arena, agent, nonce, &at, &ignored) < 0)
        return false;
    const char *wanted = digest_of(arena, bytes_of(real)), *prefix = prefix_of(arena, task);

    while (next_run(arena, &at, prefix, &entry))
        if (text_equal(entry.folder, wanted))
            return true;
    return false;
}

void signed_runs_tidy(const struct agent *agent)
{
    struct arena arena = { 0 };
    struct error ignored; /* there may be none */
    struct texts nonces;

    folder_list(&arena, agent_path(&arena, agent, FOLDER), &nonces, &ignored);
    FOR_EACH (nonce, nonces) {
        const char *path = path_of(&arena, agent, *nonce);
        int64_t written_at = file_modified_at(path);

        if (written_at && clock_now() - written_at > KEPT_MS)
            unlink(path);
    }
    arena_free(&arena);
}
