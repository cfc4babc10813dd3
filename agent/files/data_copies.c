#include "files/data_copies.h"

#include <stdio.h>

#include "berth/base/crypto.h"
#include "berth/files/content.h"
#include "berth/os/file.h"
#include "berth/os/log.h"

#define RETIRED "gone-"
#define WHOLE_LIFETIME_S (30 * DAY_S) /* after a copy's last use */
#define PARTIAL_LIFETIME_S DAY_S

const char *data_copy_folder(struct arena *arena, const struct agent *agent, const char *tree)
{
    return text_format(arena, "%s/data/%s", agent->profile.work_dir, tree);
}

static struct texts list_names(struct arena *arena, const struct agent *agent)
{
    struct error ignored; /* there may be no copy yet */
    struct texts names;

    folder_list(arena, data_copy_folder(arena, agent, ""), &names, &ignored);
    return names;
}

static struct texts list_trees(struct arena *arena, const struct agent *agent)
{
    struct texts names = list_names(arena, agent), trees = { 0 };

    FOR_EACH (name, names)
        if (is_hex(*name, DIGEST_LENGTH))
            LIST_ADD(arena, trees, *name);
    return trees;
}

int64_t data_copy_sealed_ns(struct arena *arena, const char *folder)
{
    struct stat status;

    return lstat(path_join(arena, folder, COPY_SEAL), &status) == 0
               ? file_entry_of(COPY_SEAL, &status).time_ns
               : 0;
}

/* A folder that cannot be looked at counts as used now, and so is kept. */
static int64_t unused_s(const char *folder)
{
    int64_t used_at = file_modified_at(folder);

    return used_at ? (clock_now() - used_at) / SECOND_MS : 0;
}

const char *data_copy_of_set(struct arena *arena, const struct agent *agent, const char *set,
                             const char *tree)
{
    struct texts trees = list_trees(arena, agent);
    const char *best = NULL;

    FOR_EACH (other, trees) {
        const char *folder = data_copy_folder(arena, agent, *other);
        struct error ignored; /* such a copy is passed over */
        struct bytes its_set;

        if (!text_equal(*other, tree)
            && file_read(arena, path_join(arena, folder, COPY_SET), KIB, &its_set, &ignored) == 0
            && text_equal(its_set.data, set) && data_copy_sealed_ns(arena, folder)
            && (!best || unused_s(folder) < unused_s(best)))
            best = folder;
    }
    return best;
}

struct data_inventory data_copies_list(struct arena *arena, const struct agent *agent)
{
    struct texts trees = list_trees(arena, agent);
    struct data_inventory inventory = { 0 };

    trees.count = MIN(trees.count, LIMIT_DATA_COPIES);
    FOR_EACH (tree, trees)
        LIST_ADD(arena, inventory.copies,
                 { *tree,
                   data_copy_sealed_ns(arena, data_copy_folder(arena, agent, *tree)) ? 0 : NONE });
    return inventory;
}

int data_copies_retire(struct arena *arena, const struct agent *agent, struct texts unwanted,
                       struct texts in_use)
{
    struct texts trees = list_trees(arena, agent);
    int count = 0;

    FOR_EACH (tree, trees) {
        const char *folder = data_copy_folder(arena, agent, *tree);
        int64_t lifetime_s =
            data_copy_sealed_ns(arena, folder) ? WHOLE_LIFETIME_S : PARTIAL_LIFETIME_S;

        if (texts_have(in_use, *tree)
            || (!texts_have(unwanted, *tree) && unused_s(folder) < lifetime_s))
            continue;

        const char *name = text_format(arena, RETIRED "%s", random_hex(arena, 16));

        if (rename(folder, data_copy_folder(arena, agent, name)) == 0)
            count++;
        else
            log_event(LOG_WARNING, NO_FIELDS, "cannot remove %s", folder);
    }
    return count;
}

void data_copies_delete(struct arena *arena, const struct agent *agent)
{
    struct texts names = list_names(arena, agent);
    struct error err;

    FOR_EACH (name, names)
        if (text_after(*name, RETIRED)
            && folder_remove(data_copy_folder(arena, agent, *name), &err) < 0)
            log_event(LOG_WARNING, NO_FIELDS, "%s", err.text);
}
