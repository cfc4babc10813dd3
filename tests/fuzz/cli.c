#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/hostlist.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "client/follow.h"
#include "commands/commands.h"
#include "files/git.h"
#include "fuzz.h"
#include "kaldi/task.h"
#include "output/csv.h"
#include "output/table.h"
#include "script/header.h"
#include "script/named_paths.h"
#include "script/python_setup.h"
#include "submit/begin.h"
#include "submit/defaults.h"
#include "submit/project_yaml.h"

static void feed_header(struct input in)
{
    const struct resources overrides[] = { { .gpus = NONE }, { .nodes = 3, .cpus = 6, .gpus = 2 } };
    struct header header;
    const char *line;

    require(find_python_setup(in.arena, in.text, &line) == 0 || strstr(in.text, line));
    for (size_t i = 0; i < COUNT(overrides); i++) {
        const struct resources *total = &header.resources;

        if (header_read(in.arena, in.text, &overrides[i], &header, in.err) == 0)
            require(total->nodes >= 0 && total->tasks >= 0 && total->cpus >= 0 && total->gpus >= 0
                    && total->mem_mib >= 0 && total->time_s >= 0);
    }
}

/* In a whole script, few changes would fall on a directive. */
static void feed_sbatch(struct input in)
{
    in.text =
        text_format(in.arena, "#!/bin/sh\n#SBATCH %s\n#SBATCH %s\n", part(in, 0), part(in, 1));
    feed_header(in);
}

static void feed_qsub(struct input in)
{
    in.text = text_format(in.arena, "#PBS %s\n#PBS %s\n", part(in, 0), part(in, 1));
    feed_header(in);
}

/* The options after `berth sbatch` or `berth qsub`, and a script. */
static void feed_typed(struct input in)
{
    struct texts words = text_split(in.arena, part(in, 0), ' ');
    struct header header;

    for (int for_qsub = 0; for_qsub < 2; for_qsub++) {
        size_t count = header_count_options(in.arena, for_qsub, words);
        struct typed_options typed = { for_qsub, { words.items, count } };

        require(count <= words.count);
        header_read_with(in.arena, part(in, 1), &typed, &(struct resources){ .gpus = NONE },
                         &header, in.err);
    }
}

/* A berth.yaml, as read two folders below it, and the header of a script. */
static void feed_project(struct input in)
{
    struct project project = { PROJECT_FILE }, taken;
    struct job_source source = { "job.sh", part(in, 1), .project = &project };
    struct job_settings settings = job_defaults;

    if (project_yaml_read(in.arena, part(in, 0), TEXTS("a", "b"), (struct texts){ 0 },
                          &project.options, in.err)
        < 0)
        require(text_after(in.err->text, "line ") || strstr(in.err->text, "brackets nest"));
    else if (defaults_apply(in.arena, &source, &settings, &taken, in.err) == 0)
        require(settings.spec.secrets.count == 0 && !settings.spec.chdir && !settings.here
                && defaults_describe(in.arena, &taken).count >= taken.options.count);
}

static void feed_environment(struct input in)
{
    struct texts paths = paths_in_requirements(in.arena, in.text);

    texts_add_all(in.arena, &paths, paths_in_toml(in.arena, in.text));
    FOR_EACH (path, paths)
        require(strstr(in.text, *path));
}

static void feed_begin(struct input in)
{
    int64_t moment;

    require(parse_begin(in.arena, in.text, &moment, in.err) < 0 || moment >= NONE);
    require(parse_qsub_begin(in.arena, in.text, &moment, in.err) < 0 || moment >= NONE);
}

static void feed_hosts(struct input in)
{
    struct texts hosts, ranges = { 0 };

    if (!hostlist_expand(in.arena, in.text, &hosts) || hosts.count > 100)
        return;
    FOR_EACH (host, hosts)
        host_ranges_add(in.arena, &ranges, *host);
    FOR_EACH (host, hosts)
        require(host_ranges_have(ranges, *host));
}

/* The words of a call, and its config. */
static void feed_kaldi(struct input in)
{
    const struct kaldi_config config = { "conf", part(in, 1) };

    for (enum launcher launcher = LAUNCHER_BERTH; launcher <= LAUNCHER_QUEUE; launcher++) {
        struct kaldi_call call;
        struct kaldi_submission submission;
        struct kaldi_request asked;

        if (kaldi_call_read(in.arena, launcher, text_split(in.arena, part(in, 0), ' '), &call,
                            in.err)
            < 0)
            continue;
        require(kaldi_task_count(&call) > 0 && kaldi_log_of(in.arena, &call, "1"));
        if (kaldi_config_apply(in.arena, &config, &call, &submission, in.err) == 0
            && kaldi_request_read(in.arena, &submission, &asked, in.err) == 0)
            task_write(in.arena, &call, &asked, TEXTS("PATH=/bin", "A=it's"), 1);
    }
}

static void feed_kaldi_command(struct input in)
{
    struct kaldi_request asked;

    kaldi_request_read(in.arena, &(struct kaldi_submission){ in.text }, &asked, in.err);
}

/* Of the commands that have parsers of their own. */
static void feed_flags(struct input in)
{
    const struct command *const commands[] = { &submit_command, &shell_command, &history_command,
                                               &grant_command };
    int64_t id;

    for (size_t i = 0; i < COUNT(commands); i++)
        try_flags(in, commands[i], commands[i]->flags);
    parse_job_id(in.arena, in.text, &id, in.err);
}

static void feed_git(struct input in)
{
    struct revision revision = git_read_status(in.arena, in.text);

    if (revision.commit && is_commit(revision.commit))
        require(utf8_is_plain(revision.commit));
}

/* A terminal gets only harmless sequences, however the log is cut into parts. */
static void feed_log_filter(struct input in)
{
    struct log_filter filter = { 0 }, other = { 0 };
    struct bytes whole = log_filter_pass(in.arena, &filter, in.bytes);
    struct buf pieces = { .arena = in.arena };

    for (size_t i = 0; i < in.bytes.size; i++) {
        struct bytes shown =
            log_filter_pass(in.arena, &other, (struct bytes){ in.bytes.data + i, 1 });

        buf_add(&pieces, shown.data, shown.size);
    }
    require(strlen(whole.data) == whole.size && text_equal(buf_text(&pieces), whole.data));
    for (const unsigned char *c = (const unsigned char *)whole.data; *c; c++) {
        require(*c >= ' ' || strchr("\n\r\t\b\x1b", *c));
        require(*c != 0xc2 || c[1] < 0x80 || c[1] >= 0xa0);
        require(
            *c != 0x1b
            || (c[1] == '[' && strchr("mKABCDG", c[2 + strspn((const char *)c + 2, DIGITS ";:")])));
    }
}

static const char *printed(struct input in, void (*print)(struct input in))
{
    FILE *real = stdout;
    char *text;
    size_t size;

    stdout = open_memstream(&text, &size);
    print(in);
    fclose(stdout);
    stdout = real;
    arena_defer(in.arena, free, text);
    return text;
}

static void print_as_csv(struct input in)
{
    print_csv(in.arena, TEXTS("key"), json_keep(in.arena, json_pack("[{ss}]", "key", in.text)));
}

static void print_as_table(struct input in)
{
    static const struct column columns[] = { { "A", RIGHT }, { "B", ELASTIC } };
    struct table table = TABLE(in.arena, columns);

    table_add(&table, part(in, 0));
    table_add(&table, part(in, 1));
    table_print(&table, "none");
}

/* Any text is one cell, and no formula. */
static void feed_cells(struct input in)
{
    const char *table = printed(in, print_as_table);
    bool quoted = false;

    require(text_equal(utf8_printable_lines(in.arena, table), table));
    require(text_words(in.arena, table, "\n").count <= 2);
    if (!utf8_is_valid(in.text))
        return;
    const char *cell = text_after(printed(in, print_as_csv), "key\r\n"), *c = cell;
    const char *inside = cell + (*cell == '"');

    require(!strchr("=+-@", inside[strspn(inside, " ")]));
    for (; *c != '\r'; c++) {
        quoted ^= *c == '"';
        require(quoted || !strchr(",;\n", *c));
    }
    require(!quoted && text_equal(c, "\r\n"));
}

const struct target cli_targets[] = {
    { "script", feed_header, NULL, "scripts/slurm/* scripts/torque/* scripts/pbspro/*" },
    { "sbatch", feed_sbatch,
      EXAMPLES("-N 2-4 --gres=gpu:a100:2,gpumem:20G\f--mem-per-cpu 4G -c8 -n 3 -t 1-0",
               "--array=0-9:2%3 --signal=B:USR1@60\f--export=ALL,A='b,c' -o %x.out --mail-type=END",
               "--gpus-per-task=1 --ntasks-per-node=4\f-C \"v100|a100\" --tres-per-task=cpu=2",
               "\xe2\x80\x93gpus=v100:1 --exclusive\f--cpus-per-gpu=2 --mem-per-gpu=1T "
               "--ntasks-per-gpu=2") },
    { "qsub", feed_qsub,
      EXAMPLES("-l nodes=2:ppn=8:gpus=1:v100+n1,walltime=1:00:00\f-l pmem=2gb,feature=k40 -t 1-9%2",
               "-l select=2:ncpus=4:ngpus=1:mem=8gb:mpiprocs=2+1\f-l place=scatter:excl -J 1-9:2",
               "-N a -j oe -o h:/o -S /bin/sh@h -m abe -M a@b\f-v A=b,C -W "
               "group_list=g,depend=afterok:1") },
    { "typed", feed_typed,
      EXAMPLES("-Wd afterok:1:2,singleton -x n[1-3] --wrap a\f#SBATCH -N 2 -D a",
               "-l walltime=60 -W depend=afterany:1.berth a\f#PBS -l select=1") },
    { "project", feed_project,
      EXAMPLES(
          "gpus: 2\ngpu: [a100, v100]\nnodes:2\ntime: 4:00:00\nprivate: yes\f#SBATCH -n1 -C a40",
          "set:\n\tA: &a b\n\tB: *a\nsweep: {lr: [1, 2]}\npack: 2\f#SBATCH --export=A=c",
          "fetch: a/*/c, /d/\nwithout: [x]\noption:\n- yen: -q long\n---\f#PBS -q short") },
    { "environment", feed_environment,
      EXAMPLES("-r 'a b.txt' # c\n-e.[dev]\nx @ file:./x.whl ; os_name == 'posix'",
               "dependencies: [pip, {pip: [-e ., --find-links=wheels]}]",
               "source = { editable = \".\" }\nwheels = [{ path = 'a.whl' }]") },
    { "begin", feed_begin, EXAMPLES("now+2hours", "4:30 pm", "03/01/27-08:00", "03010800.30") },
    { "hosts", feed_hosts, EXAMPLES("gpu[08-11,7],login1", "r[1-2]n[0-3]-ib") },
    { "kaldi", feed_kaldi,
      EXAMPLES("--gpu 1 --mem 4G --max-jobs-run 2 JOB=1:4 log/a.JOB.log echo JOB | cat\f"
               "command sbatch --export=PATH # a\noption mem=* --mem-per-cpu $0\ndefault gpu=0\n"
               "option gpu=0\noption gpu=* --gres=gpu:$0\noption max_jobs_run=*",
               "-pe smp 4 -q all.q -l ram_free=1G -tc 3 --num-threads 2 a.log a\f"
               "command qsub -v PATH -cwd -j y\noption num_threads=* -pe smp $0") },
    { "kaldi-command", feed_kaldi_command,
      EXAMPLES("qsub -V -l 'gpu=1,h_rt=1:0:0',mem_free=2G -pe smp 2-4 -q g.q -tc 2 -P \"${NONE}\"",
               "sbatch --export=PATH,A=b -p $NONE --time 4:00:00 --nice=1 a\\ b",
               "qsub -l nodes=1:ppn=4 -S /bin/bash") },
    { "flags", feed_flags,
      EXAMPLES("1,g2:3", "USR1@60", "A=b", "a100,v100", "12.5%", "ada@login") },
    { "git", feed_git, EXAMPLES("# branch.oid " HEX HEX "01234567\n# branch.head main\n? a\n") },
    { "log-filter", feed_log_filter,
      EXAMPLES("\x1b[1;31ma\x1b[K\r\x1b]0;b\a\xc2\x9b\xc2\xa0\x1b[6n") },
    { "cells", feed_cells, EXAMPLES(" =1+1", "a,\"b\";\r\n\f\x1b[2J\xe4\xb8\xad") },
    { 0 },
};
