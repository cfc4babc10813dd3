/* The jobs of a chain form a graph, whose links lead from a job to the older jobs that it takes
 * files from. merge_layers() first drops the files that the links' patterns exclude. It then sorts
 * all writes by path, and decides each path by the rule in merge.h. */
#include "files/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/patterns.h"
#include "berth/os/file.h"

#define PATHS_NAMED 10

struct merger {
    struct arena *arena;
    const struct inputs *inputs;
    struct layers layers;
    struct selection *selections; /* of each link */
    bool **before; /* for each link, the layers that its `from` comes after; made on demand */
    struct merged *merged;
};

/* For the jobs that share one snapshot: the time of the snapshot's newest file, and of the newest
 * file that those jobs wrote. */
struct snapshot_times {
    int64_t code_ns, output_ns;
};

static bool leads_to(const struct input_link *link, const struct job_input *input)
{
    return link->to == input->lead && (!link->task || link->task == input->job);
}

/* The index of FROM's first link, or the number of links if FROM has none. The links are ordered by
 * `from`. */
static size_t first_link(const struct inputs *inputs, int64_t from)
{
    size_t low = 0, high = inputs->links.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (inputs->links.items[middle].from < from)
            low = middle + 1;
        else
            high = middle;
    }
    return low < inputs->links.count && inputs->links.items[low].from == from ? low
                                                                              : inputs->links.count;
}

/* Marks the links that can be reached from the job FROM, through those that take FILE; or with no
 * FILE, through all. A link only ever leads to an older job, so one pass backwards finds them. */
static void mark_links(const struct merger *self, int64_t from, const struct file_entry *file,
                       bool *marks)
{
    const struct inputs *inputs = self->inputs;
    size_t count = inputs->links.count;

    memset(marks, 0, count);
    for (size_t i = first_link(inputs, from); i < count && inputs->links.items[i].from == from; i++)
        marks[i] = true;
    for (size_t i = count; i-- > 0;) {
        int64_t to = inputs->links.items[i].to;

        marks[i] =
            marks[i]
            && (!file
                || selection_has(&self->selections[i], file->path, file->kind == FILE_FOLDER));
        for (size_t next = marks[i] ? first_link(inputs, to) : count;
             next < i && inputs->links.items[next].from == to; next++)
            marks[next] = true;
    }
}

static bool reaches(const struct merger *self, const bool *marks, const struct job_input *input)
{
    for (size_t i = 0; i < self->inputs->links.count; i++)
        if (marks[i] && leads_to(&self->inputs->links.items[i], input))
            return true;
    return false;
}

/* Whether the job of layer LATER takes files, directly or through other jobs, from the job of layer
 * EARLIER. An earlier run of the job that is being built has that job's lead, and so comes after
 * all other layers. */
static bool comes_after(struct merger *self, size_t later, size_t earlier)
{
    int64_t lead = self->layers.items[later].input->lead;
    size_t link = first_link(self->inputs, lead);

    if (link == self->inputs->links.count)
        return false;
    if (!self->before[link]) {
        bool *marks = arena_alloc(self->arena, self->inputs->links.count);

        self->before[link] = arena_alloc(self->arena, self->layers.count);
        mark_links(self, lead, NULL, marks);
        for (size_t i = 0; i < self->layers.count; i++)
            self->before[link][i] = reaches(self, marks, self->layers.items[i].input);
    }
    return self->before[link][earlier];
}

/* The link by which the job names INPUT's job, itself or through a job that it continues; or
 * NULL. */
static const struct input_link *naming_link(const struct inputs *inputs,
                                            const struct job_input *input)
{
    for (int64_t from = inputs->lead, next = 0; from && !input->is_own; from = next, next = 0) {
        for (size_t i = first_link(inputs, from);
             i < inputs->links.count && inputs->links.items[i].from == from; i++) {
            const struct input_link *link = &inputs->links.items[i];

            if (leads_to(link, input) && !link->continues)
                return link;
            next = link->continues && link->to < from ? link->to : next;
        }
    }
    return NULL;
}

bool input_is_named(const struct inputs *inputs, const struct job_input *input)
{
    return naming_link(inputs, input);
}

/* Removes from each layer the files that the job does not take. If the job has patterns for a job
 * that it names, those decide, even if other links lead to that job too. */
static void apply_take_patterns(struct merger *self)
{
    const struct inputs *inputs = self->inputs;
    bool *marks = arena_alloc(self->arena, inputs->links.count), has_patterns = false;

    FOR_EACH (link, inputs->links)
        has_patterns |= link->patterns.count > 0;
    FOR_EACH (layer, self->layers) {
        const struct input_link *link = naming_link(inputs, layer->input);
        const struct selection *own = link && link->from == inputs->lead && link->patterns.count > 0
                                          ? &self->selections[link - inputs->links.items]
                                          : NULL;
        size_t kept = 0;

        layer->is_shown = link;
        if (!has_patterns || layer->input->lead == inputs->lead)
            continue;
        FOR_EACH (file, layer->files) {
            mark_links(self, inputs->lead, file, marks);
            if (own ? selection_has(own, file->path, file->kind == FILE_FOLDER)
                    : reaches(self, marks, layer->input))
                layer->files.items[kept++] = *file;
        }
        layer->files.count = kept;
    }
}

/* A key that is equal for two entries with the same content. NULL for a missing or deleted file. */
static const char *content_of(struct arena *arena, const struct file_entry *file)
{
    if (!file || file->kind >= FILE_DELETED)
        return NULL;
    return file->kind == FILE_PLAIN
               ? file->digest
               : digest_of(arena, bytes_of(text_format(arena, "link or folder %s",
                                                       text_or(file->target, ""))));
}

/* By path, and the latest job first. */
static int compare_writes(const void *a, const void *b)
{
    const struct file_entry *x = a, *y = b;
    int order = strcmp(x->path, y->path);

    return order ? order : (x->source < y->source) - (x->source > y->source);
}

/* WRITES are all of one path. Moves the last writes, which no other came after, to the front, and
 * returns their number. */
static size_t find_last_writes(struct merger *self, struct manifest writes)
{
    size_t count = 0;

    for (size_t i = 0; i < writes.count; i++) {
        struct file_entry write = writes.items[i];
        int64_t asked = 0; /* ask once for a group: its tasks come after the same jobs */
        bool is_last = true;

        for (size_t j = 0; is_last && j < count; j++) {
            int64_t lead = self->layers.items[writes.items[j].source - 1].input->lead;

            if (lead == self->layers.items[write.source - 1].input->lead)
                break;
            is_last =
                lead == asked || !comes_after(self, writes.items[j].source - 1, write.source - 1);
            asked = lead;
        }
        if (is_last) {
            writes.items[i] = writes.items[count];
            writes.items[count++] = write;
        }
    }
    return count;
}

/* Whether the user has changed CODE since the snapshots of the LAST writers. A file that came from
 * one of the writers, as by `berth get`, is not the user's change. */
static bool user_has_changed(struct arena *arena, const struct file_entry *code,
                             struct manifest writes, size_t last)
{
    const char *content = content_of(arena, code);

    if (!code || code->mark == MARK_FETCHED)
        return false;
    for (size_t i = 0; i < writes.count; i++) {
        const struct file_entry *write = &writes.items[i];

        if (text_equal(content, content_of(arena, write))
            || (i < last
                && (text_equal(content, write->base) || text_equal(write->base, UNKNOWN_BASE))))
            return false;
    }
    return true;
}

static void note_path(struct merger *self, struct path_sample *paths, const char *path)
{
    if (paths->count++ < PATHS_NAMED)
        LIST_ADD(self->arena, paths->first, path);
}

static void add_file(struct merger *self, struct file_entry file, const struct file_entry *code)
{
    file.base = content_of(self->arena, code);
    file.mark = !file.source                                        ? MARK_NONE
                : self->layers.items[file.source - 1].input->is_own ? MARK_OWN
                                                                    : MARK_INHERITED;
    LIST_ADD(self->arena, self->merged->files, file);
}

static void merge_path(struct merger *self, const struct file_entry *code, struct manifest writes)
{
    size_t last = find_last_writes(self, writes);
    struct file_entry winner = writes.items[0];
    bool agree = true;

    if (user_has_changed(self->arena, code, writes, last)) {
        note_path(self, &self->merged->overruled, code->path);
        add_file(self, *code, code);
        return;
    }
    for (size_t i = 1; i < last; i++)
        agree &= writes.items[i].kind == winner.kind
                 && text_equal(content_of(self->arena, &writes.items[i]),
                               content_of(self->arena, &winner));
    if (!agree) {
        for (size_t i = 0; i < last; i++)
            self->layers.items[writes.items[i].source - 1].is_shown = true;
        note_path(self, &self->merged->conflicts, winner.path);
        winner = (struct file_entry){ winner.path, FILE_DELETED };
    }
    add_file(self, winner, code);
}

/* One job may have made a file at a path where another job, or the user, has a folder with files.
 * The folder wins, and the path is noted as a conflict. */
static void prefer_folders(struct merger *self)
{
    struct manifest files = self->merged->files;
    struct arena scratch = { 0 };
    const char *cleared = "";

    FOR_EACH (file, files) {
        const char *slash = strrchr(file->path, '/');

        if (file->kind >= FILE_DELETED || !slash
            || (strncmp(file->path, cleared, slash - file->path) == 0
                && !cleared[slash - file->path]))
            continue;
        arena_free(&scratch);
        cleared = path_parent(&scratch, file->path);
        for (const char *folder = cleared; !text_equal(folder, ".");
             folder = path_parent(&scratch, folder)) {
            struct file_entry *obstacle = manifest_find(files, folder);

            if (obstacle && (obstacle->kind == FILE_PLAIN || obstacle->kind == FILE_LINK)) {
                note_path(self, &self->merged->conflicts, obstacle->path);
                *obstacle = (struct file_entry){ obstacle->path, FILE_FOLDER, .mode = 0777,
                                                 .base = obstacle->base };
            }
        }
    }
    arena_free(&scratch);
}

/* A file that the user has edited since a job's snapshot must be newer than what that job built
 * from it, or make would not build it again. Only times of the user's own clock are compared. */
static void make_edits_newer(struct merger *self)
{
    int64_t *newest = arena_alloc(self->arena, (self->layers.count + 1) * sizeof *newest);
    struct {
        LIST_OF(struct snapshot_times);
    } snapshots = { 0 };

    FOR_EACH (file, self->merged->files)
        newest[file->source] = MAX(newest[file->source], file->time_ns);
    for (size_t i = 0; i < self->layers.count; i++) {
        int64_t code_ns = self->layers.items[i].input->code_time_ns;

        if (snapshots.count == 0 || LIST_LAST(snapshots)->code_ns != code_ns)
            LIST_ADD(self->arena, snapshots, { code_ns });
        LIST_LAST(snapshots)->output_ns = MAX(LIST_LAST(snapshots)->output_ns, newest[i + 1]);
    }
    FOR_EACH (file, self->merged->files) {
        int64_t edited_ns = file->source || file->kind != FILE_PLAIN ? 0 : file->time_ns;

        FOR_EACH (snapshot, snapshots)
            if (edited_ns > snapshot->code_ns)
                file->time_ns = MAX(file->time_ns, snapshot->output_ns + SECOND_NS);
    }
}

static int refuse_lost(const struct file_entry *file, const struct layer *layer, struct error *err)
{
    return fail(err, ERROR_REFUSED,
                "%.200s, which job %" PRId64
                " wrote, is gone from its folder or cannot be read; run that job again, or do "
                "without the file: --take '%" PRId64 ":!%.200s'",
                file->path, layer->input->job, layer->input->job, path_base(file->path));
}

static int check_nothing_lost(const struct merger *self, struct error *err)
{
    FOR_EACH (file, self->merged->files)
        if (file->kind == FILE_LOST && file->source)
            return refuse_lost(file, &self->layers.items[file->source - 1], err);
    FOR_EACH (layer, self->layers)
        FOR_EACH (file, layer->files)
            if (file->kind == FILE_LOST && layer->is_shown)
                return refuse_lost(file, layer, err);
    return 0;
}

int merge_layers(struct arena *arena, struct manifest code, const struct inputs *inputs,
                 struct layers layers, struct merged *merged, struct error *err)
{
    size_t links = inputs->links.count, next = 0;
    struct merger self = { arena,
                           inputs,
                           layers,
                           arena_alloc(arena, links * sizeof(struct selection)),
                           arena_alloc(arena, links * sizeof(bool *)),
                           merged };
    struct manifest writes = { 0 };

    *merged = (struct merged){ 0 };
    for (size_t i = 0; i < links; i++)
        self.selections[i] = selection_of(arena, inputs->links.items[i].patterns);
    apply_take_patterns(&self);
    FOR_EACH (layer, layers) {
        FOR_EACH (file, layer->files) {
            file->source = layer - layers.items + 1;
            LIST_ADD(arena, writes, *file);
        }
    }
    if (writes.count > 1)
        qsort(writes.items, writes.count, sizeof *writes.items, compare_writes);
    for (size_t first = 0, end = 0; first < writes.count; first = end) {
        const char *path = writes.items[first].path;

        while (end < writes.count && text_equal(writes.items[end].path, path))
            end++;
        for (; next < code.count && strcmp(code.items[next].path, path) < 0; next++)
            add_file(&self, code.items[next], &code.items[next]);

        bool in_code = next < code.count && text_equal(code.items[next].path, path);

        merge_path(&self, in_code ? &code.items[next++] : NULL,
                   (struct manifest){ writes.items + first, end - first });
    }
    for (; next < code.count; next++)
        add_file(&self, code.items[next], &code.items[next]);
    if (writes.count > 0) {
        prefer_folders(&self);
        make_edits_newer(&self);
    }
    return check_nothing_lost(&self, err);
}
