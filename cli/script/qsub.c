#include "script/qsub.h"

#include <string.h>

#include "script/qsub_settings.h"
#include "script/qsub_shape.h"
#include "script/qsub_values.h"
#include "script/values.h"

const struct syntax qsub_syntax = {
    .prefix = "#PBS",
    .comment_marks = "#:",
    .word_ends = BLANKS,
    .takes_indented = true,
    .joins_lines = true,
};

/* Whose an option is. The values are votes for the header's dialect. */
enum home {
    TORQUE = -3,
    MOSTLY_TORQUE = -2,
    BOTH = 0,
    MOSTLY_PRO = 1,
    PRO = 3,
    SURELY_PRO = 100,
};

struct qsub_option {
    const char *name;
    enum home home;
    parse_fn *parse; /* NULL for one that Berth does not pass on */
    size_t offset;
};

#define AT(member) offsetof(struct qsub_job, member)

/* Every letter is here. Sites add resources and attributes of their own. */
static const struct qsub_option options[] = {
    { "-N", BOTH, parse_qsub_name },
    { "-q", BOTH, parse_label, AT(request.site.queue) },
    { "-A", BOTH, parse_label, AT(request.site.account) },
    { "-W group_list", BOTH, parse_label, AT(request.site.group_list) },
    { "-S", BOTH, parse_shell, AT(request.manner.shell) },
    { "-o", BOTH, parse_qsub_path, AT(request.manner.output) },
    { "-e", BOTH, parse_qsub_path, AT(request.manner.error) },
    { "-j", BOTH, parse_join, AT(join) },
    { "-v", BOTH, parse_variables, AT(request.variables) },
    { "-m", BOTH, parse_mail_points },
    { "-M", BOTH, parse_mail_list },
    { "-l walltime", BOTH, parse_walltime },
    { "-l mem", BOTH, parse_job_memory },

    { "-t", TORQUE, parse_torque_array, AT(request.array) },
    { "-n", TORQUE, parse_node_access },
    { "-l nodes", MOSTLY_TORQUE, parse_nodes },
    { "-l pmem", BOTH, parse_qsub_size, AT(request.mem_per_cpu) },
    { "-l procs", TORQUE, parse_positive, AT(procs) },
    { "-l gpus", TORQUE, parse_count, AT(loose.gpus) },
    { "-l gres", TORQUE, parse_moab_gres },
    { "-l feature", TORQUE, parse_feature },
    { "-l naccesspolicy", TORQUE, parse_node_access },
    { "-l qos", MOSTLY_TORQUE, parse_label, AT(request.site.qos) },

    { "-J", PRO, parse_pro_array, AT(request.array) },
    { "-l select", SURELY_PRO, parse_select },
    { "-l place", PRO, parse_place },
    { "-l ncpus", MOSTLY_PRO, parse_count, AT(loose.cpus) },
    { "-l ngpus", PRO, parse_count, AT(loose.gpus) },
    { "-l mpiprocs", PRO, parse_count, AT(loose.tasks) },

    { "-W depend", BOTH, lose_dependency },
    { "-a", BOTH, lose_hold },
    { "-h", BOTH, lose_hold },
    { "-d", TORQUE, lose_folder },
    { "-w", TORQUE, lose_folder },
    { "-I", BOTH, lose_input },
    { "-D", TORQUE, lose_feature },
    { "-F", TORQUE, lose_feature },
    { "-W stagein", BOTH, lose_feature },
    { "-W stageout", BOTH, lose_feature },

    { "-C", BOTH, parse_nothing },
    { "-V", BOTH, parse_nothing },
    { "-z", BOTH, parse_nothing },

    // clang-format off
    { "-b", TORQUE }, { "-c" }, { "-E", TORQUE }, { "-f" }, { "-G", PRO }, { "-k" },
    { "-p" }, { "-P", MOSTLY_PRO }, { "-r" }, { "-R", PRO }, { "-T", TORQUE }, { "-u" },
    { "-x", TORQUE }, { "-X" }, { "-W x", TORQUE }, { "-W block", PRO }, { "-W sandbox", PRO },
    // clang-format on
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

/* A header that would suit both is TORQUE's, which refuses less. */
static bool is_for_pro(struct settings settings)
{
    int votes = 0;

    for (size_t i = 0; i < COUNT(options); i++)
        votes += first_named(settings, options[i].name) ? options[i].home : 0;
    return votes > 0;
}

/* Of a repeated setting the last counts, but in PBS Pro the first of a resource. */
static const struct setting *winner_of(struct settings settings, const char *name, bool is_pro)
{
    const struct setting *last = NULL;

    FOR_EACH (setting, settings)
        if (text_equal(setting->name, name))
            last = setting;
    return is_pro && text_after(name, "-l") ? first_named(settings, name) : last;
}

/* To restate an option further down is common, and meant. These two cases are surprises. */
static void pass_over(struct arena *arena, const struct setting *loser,
                      const struct setting *winner, struct request *request)
{
    if ((winner < loser || text_equal(loser->name, "-v"))
        && !text_equal(loser->value, winner->value))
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
    if (option->home == (is_pro ? TORQUE : PRO))
        return fail(err, ERROR_INVALID, "%s belongs to %s, but the other lines are for %s", name,
                    is_pro ? "TORQUE" : "PBS Pro", is_pro ? "PBS Pro" : "TORQUE");
    return 0;
}

/* PBS Pro takes the old way to ask or the new, but not both. */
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
        return read_site_resource(arena, resource, setting->value, job, err);
    if (option && option->parse)
        return option->parse(arena, setting->value, (char *)job + option->offset, err);
    texts_add_once(arena, &job->request.unused, setting->name);
    return 0;
}

static int read_setting(struct arena *arena, struct settings settings,
                        const struct setting *setting, struct qsub_job *job, struct error *err)
{
    const char *name = setting->name;

    if (!name)
        return read_stray_word(arena, setting->value, job, err);
    const struct setting *winner = winner_of(settings, name, job->is_pro);

    if (winner && winner != setting) {
        pass_over(arena, setting, winner, &job->request);
        return 0;
    }
    if ((!strchr(name, ' ') && check_letter(name, option_named(name), job->is_pro, err) < 0)
        || check_style(settings, text_after(name, "-l "), err) < 0)
        return -1;
    return read_option(arena, setting, job, err) < 0 ? fail_within(err, "%s", name) : 0;
}

/* PBS keeps the two streams apart unless -j joins them; sbatch does the opposite. */
static void join_streams(const char *join, struct manner *manner)
{
    if (text_equal(join, "eo"))
        manner->output = manner->error;
    if (join && !text_equal(join, "n"))
        manner->error = NULL;
    else if (manner->output)
        manner->error = text_or(manner->error, "/dev/null");
}

/* TORQUE knows no comments in a directive. It skips their words, but obeys a -l among them. */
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
    job.request.manner.dialect = job.is_pro ? "pbspro" : "torque";
    FOR_EACH (setting, settings) {
        job.request.directive = setting->directive;
        if (read_setting(arena, settings, setting, &job, err) < 0)
            return directive_failed(setting->directive, err);
    }
    join_streams(job.join, &job.request.manner);
    qsub_shape(arena, &job);
    *request = job.request;
    return 0;
}
