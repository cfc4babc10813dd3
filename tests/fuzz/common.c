#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/patterns.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/cmdline/command.h"
#include "berth/files/build.h"
#include "berth/model/gpu.h"
#include "berth/model/gpu_use.h"
#include "berth/model/shared_spec.h"
#include "berth/model/signing.h"
#include "berth/model/tasks.h"
#include "berth/net/client.h"
#include "berth/net/invite.h"
#include "berth/os/archive.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/secret_mask.h"
#include "berth/os/wrap.h"
#include "berth/wire/files.h"
#include "berth/wire/folders.h"
#include "berth/wire/import.h"
#include "berth/wire/notify.h"
#include "berth/wire/recovery.h"
#include "berth/wire/views.h"
#include "berth/wire/web.h"
#include "fuzz.h"

/* What PARSE accepts, it reads again from what FORMAT makes of it. */
static void round_trip(struct input in, parse_fn *parse,
                       const char *(*format)(struct arena *, int64_t))
{
    int64_t value, again;

    if (parse(in.arena, in.text, &value, in.err) == 0)
        require(parse(in.arena, format(in.arena, value), &again, in.err) == 0 && again == value);
}

static void feed_units(struct input in)
{
    int64_t value;

    round_trip(in, parse_count, format_integer);
    round_trip(in, parse_positive, format_integer);
    round_trip(in, parse_mib, format_integer);
    round_trip(in, parse_gb, format_integer);
    if (parse_slurm_time(in.arena, in.text, &value, in.err) == 0 && value <= LIMIT_TIME_S)
        round_trip(in, parse_slurm_time, format_clock);
    round_trip(in, parse_time_limit, format_duration);
    round_trip(in, parse_interval, format_duration);
    if (read_integer(in.text, &value))
        require(value >= 0 && *format_bytes(in.arena, value));
}

static void feed_amounts(struct input in)
{
    struct rate rate = UNSET_RATE;
    int64_t value;

    for (const char *mark = ".,"; *mark; mark++)
        if (read_amount(in.arena, in.text, *mark, &value))
            require(llabs(value) / MILLION <= LIMIT_AMOUNT && *format_rounded(in.arena, value));
    if (parse_amount(in.arena, in.text, &value, in.err) == 0) {
        int64_t again;

        require(read_amount(in.arena, format_amount(in.arena, value), '.', &again)
                && again == value);
    }
    parse_cpu_hour(in.arena, in.text, &rate, in.err);
}

static void feed_dates(struct input in)
{
    parse_fn *const parsers[] = { parse_start, parse_expiry, parse_date_time, parse_last_day };
    int64_t moment, again;

    for (size_t i = 0; i < COUNT(parsers); i++)
        if (parsers[i](in.arena, in.text, &moment, in.err) == 0)
            clock_format(in.arena, moment);
    if (clock_parse(in.text, &moment))
        require(clock_parse(clock_format_exact(in.arena, moment), &again) && again == moment);
    require(date_after(in.text, "Date:") >= 0);
}

static void feed_words(struct input in)
{
    parse_fn *const parsers[] = { parse_text,     parse_name,        parse_texts,
                                  parse_names,    parse_reference,   parse_warning,
                                  parse_origin,   parse_job_states,  parse_renewal,
                                  parse_period,   parse_email,       parse_grouping,
                                  parse_subjects, parse_whole_nodes, parse_combine,
                                  parse_rounding };
    struct data_reference data;

    for (size_t i = 0; i < COUNT(parsers); i++)
        parsers[i](in.arena, in.text, arena_alloc(in.arena, sizeof(struct warning_signal)), in.err);
    if (check_name("a name", in.text, in.err) == 0)
        require(path_stays_inside(in.text) && !strchr(in.text, '/'));
    if (check_email(in.text, in.err) == 0)
        require(*in.text != '-' && !strpbrk(in.text, BLANKS));
    if (parse_data_reference(in.arena, in.text, &data, in.err) == 0)
        require(text_equal(data.name, data_name(in.arena, data_reference_text(in.arena, data)))
                && text_made_of(data_variable(in.arena, in.text), LETTERS DIGITS "_"));
    check_variable(in.text, in.err);
    check_option(in.text, in.err);
    require(units_agree(part(in, 0), part(in, 1)) == units_agree(part(in, 1), part(in, 0)));
    unit_is_gpu_time(in.text);
    require(gpu_identify(in.arena, in.text).memory_gb >= 0);
    gpu_speed(gpu_model_name(in.arena, in.text));
}

static void feed_text(struct input in)
{
    const char *printable = utf8_printable(in.arena, in.text), *file;
    size_t most = in.bytes.size / 2;
    const char *cut = utf8_cut(in.arena, printable, most);
    struct bytes decoded;

    require(utf8_is_plain(printable) && text_equal(utf8_printable(in.arena, printable), printable));
    require(utf8_is_valid(utf8_printable_lines(in.arena, in.text)));
    require(utf8_is_valid(in.text) == !!json_keep(in.arena, json_string(in.text)));
    require(utf8_is_valid(cut) && strlen(cut) <= most && text_after(printable, cut));
    if (utf8_from_file(in.arena, in.bytes, &file, in.err) == 0)
        require(strlen(file) <= in.bytes.size);
    require(text_equal(texts_join(in.arena, text_split(in.arena, in.text, ','), ","), in.text));
    text_hang(in.arena, part(in, 0), part(in, 1), 8, 20);
    text_wrap(in.arena, part(in, 1), 20);
    base64_decode(in.arena, in.text, &decoded);
    require(base64_decode(in.arena, base64_encode(in.arena, in.bytes), &decoded)
            && decoded.size == in.bytes.size && !memcmp(decoded.data, in.bytes.data, decoded.size));
}

static void feed_log(struct input in)
{
    const char *line = log_record(in.arena, 1, LOG_INFO, part(in, 0), TEXTS("key", part(in, 1)));

    require(utf8_is_plain(line) && log_message_of(in.arena, line));
    log_message_of(in.arena, in.text);
}

static void feed_patterns(struct input in)
{
    struct patterns rules = { 0 };
    struct texts path = text_words(in.arena, part(in, 1), "/");

    patterns_add(in.arena, &rules, 0, part(in, 0));
    patterns_add(in.arena, &rules, 1, part(in, 0));
    check_patterns(text_split(in.arena, part(in, 0), '\n'), in.err);
    patterns_match(rules, path, false);
    patterns_match(rules, path, true);
}

static void feed_invite(struct input in)
{
    struct certificate certificate;
    struct invite invite;

    if (invite_read(in.arena, in.text, &invite, in.err) == 0)
        require(text_after(invite.url, "https://") && is_hex(invite.code, INVITE_CODE_LENGTH)
                && (!invite.fingerprint || is_hex(invite.fingerprint, DIGEST_LENGTH)));
    certificate_read(in.arena, in.bytes, &certificate, in.err);
}

static void feed_signature(struct input in)
{
    struct signed_job job = { in.bytes, { part(in, 0), part(in, 1), 1, .value = part(in, 2) } };
    struct signer signer;
    const char *key;

    parse_signing_key(in.arena, part(in, 0), &key, in.err);
    signer_read(in.arena, in.bytes, &signer, in.err);
    require(signature_verify(in.arena, &job, in.err) < 0);
}

static void feed_tasks(struct input in)
{
    struct spec spec = { .name = part(in, 3), .argv = TEXTS(part(in, 3)) };
    struct indices indices, again;
    struct series series;

    if (indices_read(in.arena, part(in, 0), 200, &indices, in.err) == 0)
        require(indices_read(in.arena, indices_write(in.arena, indices), 200, &again, in.err) == 0
                && again.count == indices.count
                && !memcmp(again.items, indices.items, again.count * sizeof *again.items));
    spec.tasks =
        (struct tasks){ *part(in, 0) ? part(in, 0) : NULL, text_words(in.arena, part(in, 1), "\n"),
                        .only = *part(in, 2) ? part(in, 2) : NULL };
    if (series_read(in.arena, &spec, &series, in.err) < 0 || series.task_indices.count == 0)
        return;
    require(series.count <= LIMIT_TASKS && *LIST_LAST(series.task_indices) < series.count);
    series_label(in.arena, &series, *LIST_LAST(series.task_indices));
    series_spec(in.arena, &series, *LIST_LAST(series.task_indices));
}

/* Reads a record, which must then come back the same from its own JSON. */
static void *read_record(struct input in, const json_t *json, const struct schema *schema)
{
    void *record = arena_alloc(in.arena, schema->size),
         *again = arena_alloc(in.arena, schema->size);

    if (record_from_json(in.arena, schema, json, record, in.err) < 0)
        return NULL;
    const char *text = record_write(in.arena, schema, record);

    require(record_read(in.arena, schema, bytes_of(text), again, in.err) == 0);
    require(text_equal(record_write(in.arena, schema, again), text));
    return record;
}

static void feed_spec(struct input in)
{
    struct texts schedulers = TEXTS("slurm", "torque", "pbspro", "local");
    const struct spec *spec;
    const char *script;
    json_t *json;

    if (json_read(in.arena, in.bytes, &json, in.err) < 0
        || !(spec = read_record(in, json, &spec_schema)) || spec_check(spec, in.err) < 0)
        return;
    resources_describe(in.arena, &spec->resources);
    FOR_EACH (scheduler, schedulers)
        batch_render(in.arena,
                     &(struct batch){ *scheduler, "a", "/work", "1", "0123456789abcdef",
                                      .nonce = "n", .heartbeat_s = 30, .spec = spec,
                                      .offer = &(struct offer){ "gpu", "gpu", "a100" },
                                      .shape = &(struct shape){ 1, 1, 3600 } },
                     &script, in.err);
}

/* The first part is text, a file's name and a variable; the second is a secret to mask in it. */
static void feed_credentials(struct input in)
{
    const char *text = part(in, 0), *secret = part(in, 1);
    struct spec spec = { "a", .script = in.bytes, .argv = text_words(in.arena, text, " ") };
    int fd = file_open_temporary(in.arena, in.err);
    struct secret_mask mask = { 0 };
    struct bytes masked;

    is_credential_file(text, in.bytes);
    is_credential_variable(text);
    spec_make_shared(in.arena, &spec, TEXTS(secret));
    credential_file_values(in.arena, ".env", in.bytes, &(struct texts){ 0 });
    require(spec.script.size <= 3 * in.bytes.size);

    secret_mask_add(in.arena, &mask, secret);
    require(file_write_all(fd, bytes_of(text), in.err) == 0);
    require(secret_mask_read(in.arena, &mask, fd, 0, strlen(text), false, &masked, in.err) >= 0);
    require(masked.size == strlen(text));
    require(strlen(secret) < SHORTEST_MASKED || strchr(secret, '*')
            || !strspn(secret + strspn(secret, "\r\n"), LETTERS) || !strstr(masked.data, secret));
}

static void feed_protocol(struct input in)
{
    const struct reports *reports;
    const struct survey_message *message;
    const struct import *import;
    const struct balance_report *statement;
    const struct gpu_record *gpus;
    const struct journal_replay *replay;
    json_t *json;

    if (json_read(in.arena, in.bytes, &json, in.err) < 0)
        return;
    read_record(in, json, &poll_schema);
    read_record(in, json, &orders_schema);
    read_record(in, json, &fetch_result_schema);
    read_record(in, json, &job_folders_schema);
    read_record(in, json, &inputs_schema);
    read_record(in, json, &wanted_pieces_schema);
    read_record(in, json, &cleaning_schema);
    if ((reports = read_record(in, json, &reports_schema)))
        FOR_EACH (report, reports->reports)
            report_check(report, in.err);
    if ((message = read_record(in, json, &survey_message_schema)))
        survey_check(&message->survey, in.err);
    if ((import = read_record(in, json, &import_schema)))
        FOR_EACH (run, import->runs)
            scheduler_record_check(run, in.err);
    if ((statement = read_record(in, json, &balance_report_schema)))
        balance_report_check(statement, in.err);
    if ((gpus = read_record(in, json, &gpu_record_schema)))
        gpu_record_check(gpus, in.err);
    if ((replay = read_record(in, json, &journal_replay_schema))
        && peer_agents_check(replay->peers, in.err) == 0)
        FOR_EACH (entry, replay->entries)
            journal_entry_check(entry, in.err);
}

static void feed_records(struct input in)
{
    const struct schema *schemas[] = {
        &grant_schema,       &new_budget_schema,    &new_user_schema,    &new_agent_schema,
        &new_webhook_schema, &signed_job_schema,    &credentials_schema, &job_view_schema,
        &balance_schema,     &fetch_request_schema, &data_change_schema, &data_inventory_schema
    };
    const struct secrets *secrets;
    const struct rate *rate;
    json_t *json;

    if (json_read(in.arena, in.bytes, &json, in.err) < 0)
        return;
    for (size_t i = 0; i < COUNT(schemas); i++)
        read_record(in, json, schemas[i]);
    if ((rate = read_record(in, json, &rate_schema)))
        rate_check(rate, in.err);
    if ((secrets = read_record(in, json, &secrets_schema))
        && secrets_check(&(struct spec){ .secrets = TEXTS("KEY") }, secrets, in.err) == 0)
        secrets_digest(in.arena, secrets);
}

static void require_inside(struct input in, const char *root, const char *folder)
{
    struct texts names;

    folder_list(in.arena, folder, &names, in.err);
    FOR_EACH (name, names) {
        const char *path = path_join(in.arena, folder, *name), *real = path_real(in.arena, path);

        require(!real || text_after(path_join(in.arena, real, ""), path_join(in.arena, root, "")));
        if (text_equal(real, path))
            require_inside(in, root, path);
    }
}

static void feed_archive(struct input in)
{
    const char *outer = path_real(in.arena, scratch_folder(in));
    const char *root = path_join(in.arena, outer, "root");
    struct texts beside;

    require(folder_make(in.arena, root, 0700, in.err) == 0);
    archive_unpack(in.arena, tar_file(in), root, in.err);
    require(folder_list(in.arena, outer, &beside, in.err) == 0 && beside.count == 1);
    require_inside(in, root, root);
}

static int read_zeros(void *context, struct arena *arena, const struct file_entry *file,
                      int64_t index, struct file_part *part, struct error *err)
{
    size_t size = file_part_size(file, index);

    *part = (struct file_part){ { arena_alloc(arena, size), size } };
    return index == 0 ? 0 : fail(err, ERROR_NOT_FOUND, "that is enough");
}

/* A line break stands for a NUL. Whatever the list says, nothing is made outside its folder. */
static void feed_manifest(struct input in)
{
    const char *outer = path_real(in.arena, scratch_folder(in));
    const char *root = path_join(in.arena, outer, "root");
    char *text = arena_copy(in.arena, in.bytes.data, in.bytes.size);
    struct manifest files = { 0 }, again = { 0 };
    struct buf written = { .arena = in.arena };
    struct texts beside;

    for (size_t i = 0; i < in.bytes.size; i++)
        if (text[i] == '\n')
            text[i] = '\0';
    if (manifest_read(in.arena, (struct bytes){ text, in.bytes.size }, &files, in.err) < 0)
        return;
    FOR_EACH (file, files)
        file_entry_write(&written, file, true);
    require(manifest_read(in.arena, buf_bytes(&written), &again, in.err) == 0
            && again.count == files.count);
    require(folder_make(in.arena, root, 0700, in.err) == 0);
    folder_build(&(struct builder){ read_zeros }, root, files, in.err);
    require(folder_list(in.arena, outer, &beside, in.err) == 0 && beside.count == 1);
}

static void feed_pieces(struct input in)
{
    struct pieces pieces;
    struct bytes data;

    if (pieces_read(in.arena, in.bytes, &pieces, in.err) < 0)
        return;
    FOR_EACH (piece, pieces)
        if (piece_unpack(in.arena, piece, &data, in.err) == 0)
            require(text_equal(digest_of(in.arena, data), piece->digest));
}

static int accept_call(struct invocation *call, struct error *err)
{
    return 0;
}

static void feed_command_line(struct input in)
{
    struct settings {
        int64_t time_s;
        bool follow;
    };
    static const struct flag flags[] = {
        { "--time", "T", parse_time_limit, offsetof(struct settings, time_s), "a value", "-t" },
        { "--follow", NULL, NULL, offsetof(struct settings, follow), "a switch", "-f" },
        { 0 },
    };
    static const struct command plain = { "job show",
                                          "ID",
                                          "Show",
                                          NULL,
                                          "x job show 1",
                                          1,
                                          2,
                                          flags,
                                          sizeof(struct settings),
                                          .has_json = true,
                                          .run = accept_call };
    static const struct command passing = { "run",
                                            "WORD...",
                                            "Run",
                                            NULL,
                                            "x run ls",
                                            0,
                                            ANY_NUMBER,
                                            flags,
                                            sizeof(struct settings),
                                            .passes_rest = true,
                                            .run = accept_call };
    static const struct command *const commands[] = { &plain, &passing, NULL };
    struct texts words = text_split(in.arena, text_format(in.arena, "x %s", in.text), ' ');

    LIST_ADD(in.arena, words, NULL);
    program_main(&(struct program){ "x", "X", commands }, (int)words.count - 1,
                 (char **)words.items);
}

const struct target common_targets[] = {
    { "units", feed_units, EXAMPLES("40G", "1.5T", "1-02:03:04", "1h30m", "1.5d", "90") },
    { "amounts", feed_amounts, EXAMPLES("-12.5", "10,000.25", "10k", "1,5", "1 000", "1/24") },
    { "dates", feed_dates,
      EXAMPLES("2026-03-01", "March 2026", "today", "7d", "2026-03-01T12:00:01.25+05:30",
               "2026-03-01 12:00Z", "Date: Sun, 01 Mar 2026 12:00:01 GMT",
               "Date: 1 Mar 2000000000") },
    { "words", feed_words,
      EXAMPLES("g3", "B:USR1@120", "failed,timeout", "ada@example.org", "A=b", "yen:--qos=long",
               "EUR\feuros", "nvidia_a100-sxm4-80gb", "a100_3g.20gb", "month", "ada/digits:3") },
    { "text", feed_text,
      EXAMPLES("\xef\xbb\xbf"
               "a\r\nb,\xe2\x80\xae\f\x1b[1m \xf0\x9f\x98\x80",
               "YWI=") },
    { "log", feed_log,
      EXAMPLES("time=1 level=info msg=\"a \\\"b\\\"\" job=1",
               "postgres://a:b@c/d\fberth_" HEX HEX HEX HEX) },
    { "patterns", feed_patterns,
      EXAMPLES("*.pt\n!/best.pt\n**/a/**/b/\n\\#[a-c]? \n\fx/a/y/b/c.pt") },
    { "manifest", feed_manifest,
      EXAMPLES(
          "d- 448 0 1 0 0 - - - a\n\nl- 0 0 1 0 0 - - - a/l\n../..\nf- 384 0 1 0 0 - - - a/l/x\n\n",
          "fg 420 3 1 7 9 " HEX HEX HEX HEX " " HEX HEX HEX HEX
          " - b/c\n\nx- 0 0 0 0 0 - - - d\n\n") },
    { "pieces", feed_pieces,
      EXAMPLES(HEX HEX HEX HEX "0000000a\x28\xb5\x2f\xfd\x20\x01\x09\x01\x01z") },
    { "invite", feed_invite,
      EXAMPLES("berth://lab:7447/" HEX HEX "/" HEX HEX HEX HEX,
               "berth://[::1]:1/" HEX HEX "/system",
               "-----BEGIN CERTIFICATE-----\nMAA=\n-----END CERTIFICATE-----\n") },
    { "signature", feed_signature,
      EXAMPLES("ed25519-" HEX HEX "0123456789A=\f" HEX HEX "\f" HEX HEX HEX HEX HEX "01234A==") },
    { "tasks", feed_tasks,
      EXAMPLES("1-9:2,20%3\flr=1e-3,1e-4\nseed=1..3\f0,2-4\f{lr}-${seed}", "1,2,3,5-9",
               "\fa=1\f\f{a}") },
    { "spec", feed_spec,
      EXAMPLES(
          "{\"name\":\"a\",\"argv\":[\"ls\",\"it's\"],\"variables\":[\"A=b\"],\"tags\":[\"t\"],"
          "\"resources\":{\"gpus\":2,\"time_s\":60,\"gpu_models\":[\"a100\"]},"
          "\"options\":[\"a:--qos=x\"],\"fetch\":[\"*.pt\"],\"secrets\":[\"KEY\"],"
          "\"policy\":{\"after\":[\"g1\"],\"retry\":1,\"resume\":1,\"notify\":[\"end\"]}}",
          "{\"name\":\"a\",\"script\":\"IyEvYmluL3NoIC1lCmxzCg==\",\"script_path\":\"a.sh\","
          "\"chdir\":\"~/a\",\"manner\":{\"dialect\":\"slurm\",\"output\":\"%x-%3j%%.%A\","
          "\"signal\":\"B:USR1@9\",\"shell\":\"/bin/sh\"}}",
          "{\"name\":\"a\",\"argv\":[\"ls\"],\"manner\":{\"dialect\":\"torque\",\"error\":\"e/\"},"
          "\"tasks\":{\"array\":\"1-4\",\"pack\":2},\"needs\":{\"site\":{\"queue\":\"q\"}}}") },
    { "credentials", feed_credentials,
      EXAMPLES("export API_KEY='a b1cdef' --token " HEX " https://a:b@c hf_" HEX HEX "\fa b1cdef",
               "-----BEGIN PRIVATE KEY-----\n" HEX "\n-----END\f" HEX "\n-") },
    { "protocol", feed_protocol,
      EXAMPLES(
          "{\"now_ms\":9,\"reports\":[{\"attempt_id\":\"" HEX "\",\"stage\":\"ended\",\"outcome\":"
          "\"failed\",\"exit_code\":1,\"runs\":[{\"number\":0,\"started_ms\":1,\"ended_ms\":2}],"
          "\"seats\":[{\"outcome\":\"none\"}]}]}",
          "{\"version\":1,\"orders\":[{\"want\":\"run\",\"seats\":[{\"job_id\":1}]}]}",
          "{\"runs\":[{\"id\":\"1\",\"submitted_at\":\"2026-01-01T00:00:00Z\",\"name\":\"a\","
          "\"state\":\"failed\",\"elapsed_s\":5,\"resources\":{\"gpus\":1}}]}",
          "{\"survey\":{\"scheduler\":\"slurm\",\"work_dir\":\"/w\",\"poll_s\":30,\"max_queued\":9,"
          "\"offers\":[{\"name\":\"a\"}],\"nodes\":[{\"offers\":[\"a\"],\"count\":1}],"
          "\"rates\":[{\"gpu_hour\":1.5}]}}",
          "{\"epoch\":1,\"entries\":[" TRACE "],\"peers\":[{\"cluster\":\"a\",\"owner\":\"ada\"}]}",
          "{\"figures\":[{\"account\":\"a\",\"available\":1.5}]}",
          "{\"gpus\":1,\"utilisation\":50,\"samples\":[{\"at_s\":1,\"memory_mib\":2}]}") },
    { "records", feed_records,
      EXAMPLES("{\"cluster\":\"a\",\"amount\":12.5,\"expires\":\"2026-01-01T00:00:00Z\"}",
               "{\"cluster\":\"a\",\"gpu_hour\":1e-6,\"combine\":\"max\"}",
               "{\"values\":[\"KEY=a\"],\"salt\":\"" HEX "\"}",
               "{\"id\":1,\"state\":\"failed\",\"exit_code\":null,\"tags\":[\"a\"]}") },
    { "archive", feed_archive,
      EXAMPLES("da\nfa/b text\nla/c ../a/b\nle a/c\nhf a/b\npg", "la .\nlb a/..", "f../a x",
               "!\x28\xb5\x2f\xfd") },
    { "command-line", feed_command_line,
      EXAMPLES("job show 1 --time=1h -f --json", "run -t 5 -- ls -l", "help job", "jbo --tiem") },
    { 0 },
};
