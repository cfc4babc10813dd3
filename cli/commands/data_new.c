/* data push, data add and data set: the commands that make a version of a data set, or change who
 * may use the set and where. */
#include <string.h>

#include "berth/base/utf8.h"
#include "berth/files/data_folder.h"
#include "berth/net/transfer.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/wire/data.h"
#include "commands/commands.h"
#include "files/pushed_advice.h"
#include "output/progress.h"
#include "output/terminal.h"
#include "submit/sign.h"

#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 2000
#define PATIENCE_MS (3 * SECOND_MS) /* before `add` says what it waits for */

struct settings {
    struct data_rules rules;
    bool may_copy, as_is;
};

/* A command that changes the set NAME. */
struct changer {
    struct invocation *call;
    struct session session;
    struct signer signer;
    const char *name;
    struct data_change change;
    struct data_view view; /* of the version that results */
};

static int begin(struct invocation *call, struct changer *self, struct error *err)
{
    *self = (struct changer){ call, .change.rules = ((struct settings *)call->settings)->rules };
    if (command_arg(call, 0, parse_name, &self->name, err) < 0
        || session_open(call->arena, &self->session, err) < 0)
        return -1;
    return signer_load(call->arena, false, &self->signer, err);
}

static int post(struct changer *self, const char *action, const json_t *body,
                const struct schema *schema, void *answer, struct error *err)
{
    struct arena *arena = self->call->arena;
    struct call call = { "POST",
                         text_format(arena, "/v1/data/%s%s", url_escape(arena, self->name), action),
                         body, .schema = schema, .record = answer };

    return session_call(&self->session, &call, err);
}

/* Has the server check the change before anything is sent, and say which version it would make. */
static int plan(struct changer *self, struct error *err)
{
    struct arena *arena = self->call->arena;
    struct data_references answer;

    if (post(self, "/plan", record_to_json(arena, &data_change_schema, &self->change),
             &data_references_schema, &answer, err)
        < 0)
        return -1;
    if (answer.references.count != 1 || data_references_check(answer.references, err) < 0
        || !text_equal(data_name(arena, answer.references.items[0]), self->name))
        return fail(err, ERROR_UNTRUSTED, "the server answered for another data set");
    self->change.reference = answer.references.items[0];
    return 0;
}

/* NULL without a key. */
static const char *sign(const struct changer *self, const char *statement)
{
    return self->signer.key ? signer_sign_text(self->call->arena, &self->signer, statement) : NULL;
}

static int make_version(struct changer *self, struct error *err)
{
    return post(self, "/versions",
                record_to_json(self->call->arena, &data_change_schema, &self->change),
                &data_view_schema, &self->view, err);
}

static int print_result(const struct changer *self, const char *what_happened)
{
    struct arena *arena = self->call->arena;
    const struct data_view *view = &self->view;

    if (self->call->json)
        return print_json(arena, record_to_json(arena, &data_view_schema, view));
    log_line("%s%s It is %s%s%s. Use it with: --data %s", view->reference, what_happened,
             view->shared ? "shared with the lab" : "private",
             view->only.count > 0 ? ", and may go only to " : "",
             texts_join(arena, view->only, ", "), self->name);
    return 0;
}

static const char *describe_size(struct arena *arena, const struct data_view *view)
{
    return text_format(arena, "%s, %s", text_counted(arena, view->files, "file"),
                       format_bytes(arena, view->bytes));
}

/* The manifest is saved before the upload, so that a push that breaks need not read again. */
static int read_folder(struct changer *self, struct piece_index **index, struct error *err)
{
    const struct settings *settings = self->call->settings;
    struct arena *arena = self->call->arena;
    struct manifest earlier = pushed_manifest_load(arena, self->name, settings->as_is);
    struct data_folder folder;

    if (data_folder_scan(arena, self->call->args.items[1], &folder, err) < 0
        || (!settings->as_is && data_folder_check_credentials(arena, &folder, earlier, err) < 0))
        return -1;

    struct progress progress = { "reading", manifest_bytes(folder.files) };
    int result = manifest_fill(arena, folder.root, folder.files, earlier,
                               &(struct byte_counter){ progress_update, &progress }, err);

    progress_end(&progress);
    if (result < 0)
        return -1;
    pushed_manifest_save(arena, self->name, settings->as_is, folder.files);
    *index = data_folder_index(arena, folder.root, folder.files);
    self->change.tree = (*index)->tree.digest;
    self->change.file = folder.file;
    self->change.files = folder.count;
    self->change.bytes = progress.total;
    return 0;
}

/* What was sent of a set that does not fit is dropped. It would fill the quota for a day, and the
 * user could submit no new code meanwhile. */
static int upload(struct changer *self, struct piece_index *index, int64_t *sent, struct error *err)
{
    struct progress progress = { "sending" };
    struct piece_upload upload = {
        self->session.client,
        text_format(self->call->arena, "/v1/trees/%s?", index->tree.digest),
        index,
        .byte_counter = { progress_update, &progress },
        progress_set_total,
    };
    int result = pieces_upload(&upload, err);

    progress_end(&progress);
    *sent = upload.byte_counter.done;
    if (result < 0 && err->kind == ERROR_TOO_LARGE)
        session_call(&self->session, &(struct call){ "POST", "/v1/space/drop-uploads" },
                     &(struct error){ 0 });
    if (result < 0 && (err->kind == ERROR_CONFLICT || err->kind == ERROR_UNAVAILABLE))
        return fail(err, err->kind, "%s; run this again, and it goes on from there", err->text);
    return result;
}

static void note_source(const struct changer *self)
{
    struct arena *arena = self->call->arena;
    struct pushed_source source = { self->name, path_real(arena, self->call->args.items[1]),
                                    self->change.bytes };
    struct error ignored; /* no job can be sent from this folder */
    struct scan scan;

    pushed_source_save(arena, source);
    if (!source.path || scan_one_path(arena, source.path, &scan, &ignored) < 0)
        return;

    const char *advice = pushed_advice(arena, &scan, &source);

    if (advice)
        log_line("note: %s", advice);
}

static int push(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct piece_index *index;
    struct changer self;
    struct data_change *change = &self.change;
    int64_t sent;

    if (begin(call, &self, err) < 0 || read_folder(&self, &index, err) < 0 || plan(&self, err) < 0
        || upload(&self, index, &sent, err) < 0)
        return -1;
    change->signer = self.signer.key;
    change->signature =
        sign(&self, data_push_statement(arena, change->reference, change->tree, change->file));
    if (make_version(&self, err) < 0)
        return -1;
    const char *saving = sent == 0              ? "; nothing had to be sent"
                         : sent < change->bytes ? text_format(arena, "; only %s had to be sent",
                                                              format_bytes(arena, sent))
                                                : "";
    int result = print_result(
        &self, text_format(arena, " has %s%s.", describe_size(arena, &self.view), saving));

    note_source(&self);
    return result;
}

static int parse_place(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct data_place *place = out;
    const char *colon = strchr(text, ':');

    if (!colon)
        return fail(err, ERROR_INVALID,
                    "give CLUSTER:PATH, as in yen:/datasets/digits; `berth data push` takes a "
                    "path on this machine");
    *place = (struct data_place){ text_until(arena, text, ":"), colon + 1 };
    return data_place_check(place, err);
}

/* Waits until the cluster's agent has looked at the path. */
static int await_check(struct changer *self, struct error *err)
{
    struct arena *arena = self->call->arena;
    const struct data_place *place = &self->change.place;
    const char *path =
        text_format(arena, "/v1/data?name=%s", url_escape(arena, self->view.reference));
    int64_t note_at = clock_steady() + PATIENCE_MS;

    for (int64_t pause_ms = FIRST_PAUSE_MS; self->view.is_unchecked;
         pause_ms = MIN(pause_ms * 3 / 2, LONGEST_PAUSE_MS)) {
        struct data_views views;
        struct call get = { .path = path, .schema = &data_view_schema, .list = &views };

        if (clock_steady() > note_at) {
            log_line("Waiting for the agent on %s to %s %s. That goes on after Ctrl-C; see `berth "
                     "data ls`.",
                     place->cluster, place->may_copy ? "read" : "find", place->path);
            note_at = INT64_MAX;
        }
        clock_sleep(pause_ms);
        if (session_persist(&self->session, arena, &get, err) < 0)
            return -1;
        if (views.count == 0)
            return fail(err, ERROR_CONFLICT, "%s has been removed meanwhile", self->name);
        self->view = views.items[0];
    }
    return self->view.is_removed ? fail(err, ERROR_REFUSED, "nothing was added: %s",
                                        utf8_printable(arena, text_or(self->view.problem, "?")))
                                 : 0;
}

static int add(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct changer self;
    struct data_place *place = &self.change.place;

    if (settings->as_is && !settings->may_copy)
        return fail(err, ERROR_USAGE, "--as-is is about copies, so it needs --copy");
    if (begin(call, &self, err) < 0 || command_arg(call, 1, parse_place, place, err) < 0)
        return -1;
    place->may_copy = settings->may_copy;
    place->as_is = settings->as_is;
    if (plan(&self, err) < 0)
        return -1;
    place->signer = self.signer.key;
    place->signature = sign(&self, data_place_statement(arena, self.change.reference, place));
    if (make_version(&self, err) < 0 || await_check(&self, err) < 0)
        return -1;
    return print_result(&self,
                        text_format(arena, " is at %s on %s%s.", place->path, place->cluster,
                                    place->may_copy ? text_format(arena, ", and may be copied (%s)",
                                                                  describe_size(arena, &self.view))
                                                    : ", and is not copied from there"));
}

static int set(struct invocation *call, struct error *err)
{
    const struct data_rules *rules = &((const struct settings *)call->settings)->rules;
    struct changer self;

    if (!rules->share && !rules->unshare && rules->only.count == 0)
        return fail(err, ERROR_USAGE, "it needs --share, --private or --only");
    if (begin(call, &self, err) < 0
        || post(&self, "", record_to_json(call->arena, &data_rules_schema, rules),
                &data_view_schema, &self.view, err)
               < 0)
        return -1;
    return print_result(&self, " is its newest version.");
}

static const struct flag rule_flags[] = {
    { "--share", NULL, NULL, AT(rules.share), "let the lab use it" },
    { "--private", NULL, NULL, AT(rules.unshare), "keep it to yourself, as it is at first" },
    { "--only", "A[,B]", parse_names, AT(rules.only),
      "copy it only to these clusters; `" ANY_CLUSTER "` lifts that" },
    { 0 },
};

static const struct flag push_flags[] = {
    { .included = rule_flags },
    { "--as-is", NULL, NULL, AT(as_is), "also the files that look like credentials" },
    { 0 },
};

static const struct flag add_flags[] = {
    { "--copy", NULL, NULL, AT(may_copy), "let it be copied from there to other clusters" },
    { .included = push_flags },
    { 0 },
};

const struct command data_push_command = {
    .name = "data push",
    .arguments = "NAME PATH",
    .summary = "Upload a folder or file as a data set, or as its next version",
    .details = "All that is at PATH goes, whatever .gitignore says, and only what has changed is\n"
               "sent again. A job with --data NAME gets a read-only copy, in $BERTH_DATA_NAME.",
    .example = "berth data push digits ./data",
    .min_args = 2,
    .max_args = 2,
    .flags = push_flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = push,
};

const struct command data_add_command = {
    .name = "data add",
    .arguments = "NAME CLUSTER:PATH",
    .summary = "Name a data set that is already on a cluster",
    .details = "Jobs there use it where it lies. Add it again for each cluster that has it;\n"
               "without --copy, its jobs run only on those.",
    .example = "berth data add imagenet jeanzay:/datasets/imagenet\n"
               "  berth data add corpus yen:~/corpus --copy",
    .min_args = 2,
    .max_args = 2,
    .flags = add_flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = add,
};

const struct command data_set_command = {
    .name = "data set",
    .arguments = "NAME",
    .summary = "Share a data set with the lab, or limit where it may go",
    .example = "berth data set digits --share --only jeanzay,yen",
    .min_args = 1,
    .max_args = 1,
    .flags = rule_flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = set,
};
