/* A #PBS header is read in two passes. The first splits the lines into settings (qsub_settings.c),
 * whose votes say whether the header is for TORQUE or for PBS Pro. The second reads each setting by
 * the table of options, with that scheduler's rules for repeated options and stray words.
 * qsub_resources.c then sums the chunks. */
#include "script/qsub.h"

#include <string.h>

#include "script/qsub_resources.h"
#include "script/qsub_settings.h"
#include "script/qsub_values.h"
#include "script/values.h"

const struct syntax qsub_syntax = {
    .prefix = "#PBS",
    .comment_marks = "#:",
    .word_ends = BLANKS,
    .takes_indented = true,
    .joins_lines = true,
};

/* Whether an option belongs to TORQUE or to PBS Pro. The votes of all options in a header are
 * summed, and a positive sum means that the header is for PBS Pro. */
enum dialect_vote {
    TORQUE = -3,
    MOSTLY_TORQUE = -2,
    BOTH = 0,
    MOSTLY_PRO = 1,
    PRO = 3,
    SURELY_PRO = 100,
};

struct qsub_option {
    const char *name;
    enum dialect_vote vote;
    int kind;        /* an enum line_kind, or BY_BERTH */
    parse_fn *parse; /* NULL if Berth does not need the option's value */
    size_t offset;
};

#define AT(member) offsetof(struct qsub_job, member)

/* This table has every option letter of qsub. A site can add resources (-l) and attributes (-W)
 * that are not in the table. Such a line is passed only to the kind of scheduler that the header
 * was written for. */
static const struct qsub_option options[] = {
    { "-l nodes", MOSTLY_TORQUE, LINE_NODES, parse_nodes },
    { "-l procs", TORQUE, LINE_TASKS, parse_positive, AT(procs) },
    { "-l gpus", TORQUE, LINE_GPUS, parse_count, AT(job_wide.gpus) },
    { "-l gres", TORQUE, BY_BERTH, parse_moab_gres },
    { "-l feature", TORQUE, LINE_NODES, parse_feature },
    { "-l naccesspolicy", TORQUE, LINE_NODES, parse_node_access },
    { "-n", TORQUE, LINE_NODES, parse_node_access },
    { "-l select", SURELY_PRO, LINE_NODES, parse_select },
    { "-l place", PRO, LINE_NODES, parse_place },
    { "-l ncpus", MOSTLY_PRO, LINE_CPUS, parse_count, AT(job_wide.cpus) },
    { "-l ngpus", PRO, LINE_GPUS, parse_count, AT(job_wide.gpus) },
    { "-l mpiprocs", PRO, LINE_TASKS, parse_count, AT(job_wide.tasks) },
    { "-l mem", BOTH, LINE_MEMORY, parse_job_memory },
    { "-l pmem", BOTH, LINE_MEMORY, parse_qsub_size, AT(request.mem_per_cpu) },
    { "-l walltime", BOTH, BY_BERTH, parse_walltime },

    { "-q", BOTH, BY_BERTH, parse_text_or_null, AT(request.site.queue) },
    { "-A", BOTH, BY_BERTH, parse_text_or_null, AT(request.site.account) },
    { "-W group_list", BOTH, BY_BERTH, parse_text_or_null, AT(request.site.group_list) },
    { "-l qos", MOSTLY_TORQUE, BY_BERTH, parse_text_or_null, AT(request.site.qos) },
    { "-P", MOSTLY_PRO, LINE_HOME },
    { "-u", BOTH, LINE_HOME },

    { "-N", BOTH, BY_BERTH, parse_qsub_name },
    { "-S", BOTH, BY_BERTH, parse_shell, AT(request.script_options.shell) },
    { "-o", BOTH, BY_BERTH, parse_qsub_path, AT(request.script_options.output) },
    { "-e", BOTH, BY_BERTH, parse_qsub_path, AT(request.script_options.error) },
    { "-j", BOTH, BY_BERTH, parse_join, AT(join) },
    { "-v", BOTH, BY_BERTH, parse_variables },
    { "-V", BOTH, BY_BERTH, parse_switch, AT(request.control.inherits_all) },
    { "-m", BOTH, BY_BERTH, parse_mail_points },
    { "-M", BOTH, BY_BERTH, parse_mail_list },
    { "-t", TORQUE, BY_BERTH, parse_torque_array, AT(request.array) },
    { "-J", PRO, BY_BERTH, parse_pro_array, AT(request.array) },
    { "-W max_run_subjobs", PRO, BY_BERTH, parse_positive, AT(at_once) },
    { "-W depend", BOTH, BY_BERTH, parse_dependency },
    { "-W block", MOSTLY_PRO, BY_BERTH, parse_switch, AT(request.control.waits) },
    { "-a", BOTH, BY_BERTH, parse_text_or_null, AT(request.control.begin) },
    { "-h", BOTH, BY_BERTH, parse_switch, AT(request.control.hold) },
    { "-z", BOTH, BY_BERTH, parse_switch, AT(request.control.quiet) },
    { "-d", TORQUE, BY_BERTH, parse_folder },
    { "-w", TORQUE, BY_BERTH, parse_folder },
    { "-l wd", MOSTLY_PRO, BY_BERTH, parse_wd },
    { "-F", TORQUE, BY_BERTH, parse_arguments, AT(request.control.arguments) },
    { "-I", BOTH, BY_BERTH, refuse_interactive },

    /* These are about qsub itself, or about output and folders, which Berth manages. */
    { "-b", TORQUE, BY_BERTH },
    { "-C", BOTH, BY_BERTH },
    { "-f", BOTH, BY_BERTH },
    { "-k", BOTH, BY_BERTH },
    { "-R", PRO, BY_BERTH },
    { "-W sandbox", PRO, BY_BERTH },

    { "-c", BOTH, LINE_HARMLESS },
    { "-E", TORQUE, LINE_HARMLESS },
    { "-p", BOTH, LINE_HARMLESS },
    { "-r", BOTH, LINE_HARMLESS },
    { "-W umask", BOTH, LINE_HARMLESS },

    { "-D", TORQUE, LINE_OWN },
    { "-G", PRO, LINE_OWN },
    { "-T", TORQUE, LINE_OWN },
    { "-x", TORQUE, LINE_OWN },
    { "-X", BOTH, LINE_OWN },
    { "-W x", TORQUE, LINE_OWN },
};

static const struct qsub_option *option_named(const char *name)
{
    for (size_t i = 0; i < COUNT(options); i++)
        if (text_equal(options[i].name, name))
            return &options[i];
    return NULL;
}

static const struct setting *first_named(struct settings settings, const char *name)
{
    FOR_EACH (setting, settings)
        if (text_equal(setting->name, name))
            return setting;
    return NULL;
}

/* A header that would suit both schedulers counts as TORQUE's, since TORQUE refuses fewer lines. */
static bool is_for_pro(struct settings settings)
{
    int votes = 0;

    for (size_t i = 0; i < COUNT(options); i++)
        votes += first_named(settings, options[i].name) ? options[i].vote : 0;
    return votes > 0;
}

/* Which of the settings of this NAME counts: the last, except that PBS Pro takes the first of a
 * repeated -l resource in a header. */
static const struct setting *winner_of(struct settings settings, const char *name, bool is_pro)
{
    const struct setting *last = NULL;

    FOR_EACH (setting, settings)
        if (text_equal(setting->name, name))
            last = setting;
    return is_pro && text_after(name, "-l") && last && !directive_is_typed(last->directive)
               ? first_named(settings, name)
               : last;
}

/* Overriding an option in a later line is common and intended, so it gets no warning. Two cases
 * surprise users, and so get one: an earlier line wins, or a second -v replaces the first. */
static void warn_if_surprising(struct arena *arena, const struct setting *loser,
                               const struct setting *winner, struct request *request)
{
    if ((winner < loser || text_equal(loser->name, "-v"))
        && !text_equal(loser->value, winner->value) && !directive_is_typed(winner->directive))
        request_warn(arena, request,
                     text_format(arena, "ignored, as by the scheduler, since line %zu also has %s",
                                 winner->directive->number, winner->name));
}

static int read_stray_word(struct arena *arena, const char *word, struct qsub_job *job,
                           struct error *err)
{
    if (job->is_pro)
        return fail(err, ERROR_INVALID, "'%s' is not an option; a value cannot have spaces", word);
    request_warn(
        arena, &job->request,
        text_format(arena, "'%.80s' is ignored, as by the scheduler, since it is no option", word));
    return 0;
}

static int check_letter(const char *name, const struct qsub_option *option, bool is_pro,
                        struct error *err)
{
    if (text_equal(name, "-L"))
        return fail(err, ERROR_INVALID, "Berth cannot read -L; ask with -l nodes=1:ppn=4:gpus=1");
    if (!option)
        return fail(err, ERROR_INVALID, "qsub has no option %s", name);
    if (option->vote == (is_pro ? TORQUE : PRO))
        return fail(err, ERROR_INVALID, "%s belongs to %s, but the other lines are for %s", name,
                    is_pro ? "TORQUE" : "PBS Pro", is_pro ? "PBS Pro" : "TORQUE");
    return 0;
}

/* PBS Pro takes resources either job-wide (-l ncpus=4) or in chunks (-l select=...), but not
 * both. */
static int check_style(struct settings settings, const char *resource, struct error *err)
{
    struct texts of_chunks = TEXTS("nodes", "procs", "ncpus", "ngpus", "gpus", "mem", "vmem",
                                   "mpiprocs", "ompthreads", "host", "vnode", "arch");

    if (texts_have(of_chunks, resource)
        && (first_named(settings, "-l select") || first_named(settings, "-l place")))
        return fail(err, ERROR_INVALID,
                    "PBS Pro takes no -l %s beside select or place; ask within the chunk, as in "
                    "select=1:ncpus=4:ngpus=1:mem=32gb",
                    resource);
    return 0;
}

static int read_option(struct arena *arena, const struct setting *setting, struct qsub_job *job,
                       struct error *err)
{
    const struct qsub_option *option = option_named(setting->name);
    const char *resource = text_after(setting->name, "-l ");

    if (!option && resource)
        return read_site_resource(arena, setting->name, setting->value, job, err);
    if (!option || option->kind != BY_BERTH)
        request_add_line(arena, &job->request,
                         (struct header_line){ option ? option->kind : LINE_OWN, setting->name,
                                               *setting->value ? setting->value : NULL },
                         false);
    return option && option->parse
               ? option->parse(arena, setting->value, (char *)job + option->offset, err)
               : 0;
}

static int read_setting(struct arena *arena, struct settings settings,
                        const struct setting *setting, struct qsub_job *job, struct error *err)
{
    const char *name = setting->name;

    if (!name)
        return read_stray_word(arena, setting->value, job, err);
    const struct setting *winner = winner_of(settings, name, job->is_pro);

    if (winner && winner != setting) {
        warn_if_surprising(arena, setting, winner, &job->request);
        return 0;
    }
    if ((!strchr(name, ' ') && check_letter(name, option_named(name), job->is_pro, err) < 0)
        || check_style(settings, text_after(name, "-l "), err) < 0)
        return -1;
    return read_option(arena, setting, job, err) < 0 ? fail_within(err, "%s", name) : 0;
}

/* PBS keeps the two streams apart unless -j joins them; sbatch does the opposite. */
static void join_streams(const char *join, struct script_options *script_options)
{
    if (text_equal(join, "eo"))
        script_options->output = script_options->error;
    if (join && !text_equal(join, "n"))
        script_options->error = NULL;
    else if (script_options->output)
        script_options->error = text_or(script_options->error, "/dev/null");
}

/* TORQUE has no comments within a directive. It skips the words after a '#', but obeys a -l among
 * them. */
static int read_comments(struct arena *arena, struct directives directives,
                         struct settings *settings, struct texts *warnings, struct error *err)
{
    FOR_EACH (directive, directives) {
        struct texts words = text_words(arena, directive->comment, BLANKS);

        for (size_t i = 0; i + 1 < words.count; i++) {
            if (!text_equal(words.items[i], "-l") || !strchr(words.items[i + 1], '='))
                continue;
            texts_add_all(arena, &directive->words, TEXTS("-l", words.items[i + 1]));
            directive_warn(arena, directive, "the -l after the # counts too, as with TORQUE",
                           warnings);
        }
    }
    return settings_find(arena, directives, settings, err);
}

int qsub_read(struct arena *arena, struct directives directives, struct request *request,
              struct error *err)
{
    struct qsub_job job = { *request };
    struct settings settings;

    if (settings_find(arena, directives, &settings, err) < 0)
        return -1;
    job.is_pro = is_for_pro(settings);
    if (!job.is_pro && read_comments(arena, directives, &settings, &job.request.warnings, err) < 0)
        return -1;
    job.request.script_options.dialect = job.is_pro ? "pbspro" : "torque";
    FOR_EACH (setting, settings) {
        job.request.directive = setting->directive;
        if (read_setting(arena, settings, setting, &job, err) < 0)
            return directive_failed(setting->directive, err);
    }
    join_streams(job.join, &job.request.script_options);
    qsub_total_chunks(arena, &job);
    if (job.at_once && job.request.array.text)
        job.request.array.text =
            text_format(arena, "%s%%%s", text_until(arena, job.request.array.text, "%"),
                        format_integer(arena, job.at_once));
    *request = job.request;
    return 0;
}
