#include <string.h>
#include <unistd.h>

#include "../unit/agent/pbs_input.h"
#include "attempt/attempt_state.h"
#include "balance/balance.h"
#include "balance/pattern.h"
#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "daemon/autostart.h"
#include "diagnose/diagnosis.h"
#include "fuzz.h"
#include "journal/journal.h"
#include "preflight/aliases.h"
#include "preflight/job_env.h"
#include "preflight/probe.h"
#include "profile/presets.h"
#include "profile/read.h"
#include "profile/site_profile.h"
#include "profile/write.h"
#include "scheduler/direct.h"
#include "scheduler/local/hardware.h"
#include "scheduler/pbs/direct.h"
#include "scheduler/pbs/jobs.h"
#include "scheduler/pbs/offers.h"
#include "scheduler/pbs/qsub.h"
#include "scheduler/slurm/direct.h"
#include "scheduler/slurm/discover.h"
#include "scheduler/slurm/jobs.h"
#include "scheduler/slurm/sbatch.h"
#include "scheduler/slurm/survey.h"
#include "scheduler/torque/moab.h"
#include "signed/signed_runs.h"

#define ATTEMPT_ID HEX

static const struct pbs_variant *const flavours[] = { &torque_variant, &pbspro_variant };

/* What the server would refuse, the agent would send for ever. */
static void require_sendable(struct input in, const struct observed *observed)
{
    struct report report = attempt_state_of(in.arena, observed).report, heard;
    const char *json = record_write(in.arena, &report_schema, &report);

    require(record_read(in.arena, &report_schema, bytes_of(json), &heard, in.err) == 0);
    require(report_check(&heard, in.err) == 0);
}

static struct observed observed_for(void)
{
    static const struct shape shape = { .time_s = 60 };
    static const struct order order = { ATTEMPT_ID, .shape = &shape };

    return (struct observed){ &order, { PHASE_ACCEPTED, .folder = "/f", .gate = "/g" } };
}

static void use_children(struct input in, struct known_children children, struct direct_jobs jobs)
{
    struct observed observed = observed_for();
    struct listing listing = { .began_at = 1, .direct.jobs = jobs };
    struct child_filter filter = { .own_id = "1" };

    LIST_ADD(in.arena, filter.folders, { 0, "" }); /* which holds every folder */
    LIST_ADD(in.arena, observed.gate.runs, { .started_ms = 1, .alive_ms = 1 });
    observed.may_have_children = true;
    observed.children = children;
    require_sendable(in, &observed);
    children_merge(in.arena, &observed.children, &filter, &listing);
    require_sendable(in, &observed);
}

static void feed_children(struct input in)
{
    use_children(in, children_parse(in.arena, in.bytes), (struct direct_jobs){ 0 });
}

static void use_listing(struct input in, const struct listing *listing)
{
    FOR_EACH (listed, listing->jobs) {
        struct observed observed = observed_for();

        observed.listed = listed;
        require_sendable(in, &observed);
        LIST_ADD(in.arena, observed.gate.runs,
                 { .started_ms = 1, .alive_ms = 1, .exit_code = NONE });
        require_sendable(in, &observed);
    }
}

static void use_runs(struct input in, struct scheduler_records runs, struct node_infos hosts)
{
    use_children(in, (struct known_children){ 0 }, runs.jobs);
    FOR_EACH (run, runs) {
        direct_complete(in.arena, &(struct profile){ 0 }, hosts, run);
        scheduler_record_check(run, in.err);
        record_write(in.arena, &scheduler_record_schema, run);
    }
}

static struct process_result result_of(struct input in)
{
    return (struct process_result){ .status = (int)(in.bytes.size % 2),
                                    .out = part(in, 0),
                                    .errors = part(in, 1) };
}

static void feed_slurm_jobs(struct input in)
{
    struct process_result result = result_of(in);
    struct listing listing = { 0 };
    const char *id;

    slurm_read_squeue(in.arena, in.text, &listing);
    slurm_read_sacct(in.arena, in.text, (struct tracked_attempts){ 0 }, &listing);
    use_listing(in, &listing);
    if (slurm_read_sbatch(in.arena, &result, &id, in.err) == 0)
        require(text_made_of(id, DIGITS));
}

static void feed_slurm_nodes(struct input in)
{
    struct slurm_state state = { slurm_read_sinfo(in.arena, part(in, 0)),
                                 slurm_queue_make(in.arena), part(in, 7) };
    struct slurm_site site = { part(in, 6), part(in, 2) };

    slurm_queue_add(&state.queue, part(in, 1));
    slurm_read_qos(in.arena, part(in, 3), &site.accounts);
    slurm_read_user(in.arena, part(in, 4), &site.accounts);
    slurm_read_associations(in.arena, part(in, 5), true, &site.accounts);
    slurm_read_associations(in.arena, part(in, 5), false, &site.accounts);
    slurm_unread_accounts(in.arena, &site.accounts);
    struct survey survey = { .offers = slurm_discover_offers(in.arena, state.nodes, &site) };

    slurm_fill_survey(in.arena, &state, &(struct listing){ 0 }, &survey);
    record_write(in.arena, &survey_schema, &survey);
}

static void feed_slurm_direct(struct input in)
{
    struct scheduler_records runs = { 0 };

    slurm_read_queued_runs(in.arena, part(in, 0), &runs);
    slurm_read_recorded_runs(in.arena, part(in, 0), &runs);
    use_runs(in, runs, slurm_read_node_infos(in.arena, part(in, 1)));
}

static void feed_pbs_jobs(struct input in)
{
    struct stanzas jobs = stanzas_of(in.arena, in.text, "Job Id: ");
    struct texts ids = pbs_read_ids(in.arena, in.text);
    struct process_result result = result_of(in);
    const char *id;

    FOR_EACH (job, jobs)
        if (pbs_is_id(job->name))
            LIST_ADD(in.arena, ids, job->name);
    pbs_narrow_ids(in.arena, ids, in.text,
                   (struct tracked_attempts){ &(struct tracked_attempt){ ATTEMPT_ID }, 1 });
    for (size_t i = 0; i < COUNT(flavours); i++) {
        struct listing listing = { 0 };
        struct scheduler_records runs = { 0 };
        struct node_infos hosts = { 0 };
        struct pbs_server server =
            server_from(in.arena, flavours[i], (struct pbs_answers){ .nodes = part(in, 1) });

        if (pbs_read_qsub(in.arena, flavours[i], &result, &id, in.err) == 0)
            require(pbs_is_id(id));
        pbs_read_scheduler_jobs(in.arena, flavours[i], jobs, ids, &listing);
        use_listing(in, &listing);
        pbs_read_direct(in.arena, &server, jobs, ids, &runs);
        pbs_read_node_infos(in.arena, &server, &hosts);
        use_runs(in, runs, hosts);
    }
}

static void feed_pbs_nodes(struct input in)
{
    const char *queues =
        "Queue: batch\n    queue_type = Execution\n    enabled = True\n    started = True\n";

    for (size_t i = 0; i < COUNT(flavours); i++) {
        struct pbs_answers answers = { text_format(in.arena, "%s%s", queues, part(in, 0)),
                                       part(in, 1), part(in, 2) };
        struct pbs_server server = server_from(in.arena, flavours[i], answers);

        server.stanza.body = "\ndefault_queue = batch";
        struct survey survey = { .offers = pbs_discover_offers(
                                     in.arena, &server,
                                     &(struct pbs_user){ "ada", TEXTS("lab") }) };

        pbs_fill_survey(in.arena, &server, &survey);
        FOR_EACH (nodes, survey.nodes)
            require(nodes->gpus_free <= nodes->gpus && nodes->cpus_free <= nodes->cpus
                    && nodes->mem_free_mib <= nodes->mem_mib);
        record_write(in.arena, &survey_schema, &survey);
    }
}

static void feed_moab(struct input in)
{
    struct moab_queue queue = moab_queue_make(in.arena, pbs_numbers(in.arena, TEXTS("7.rudens")));
    struct listing listing = { 0 };

    feed_lines(in.arena, part(in, 0), (struct line_reader){ moab_read_showq, &queue });
    LIST_ADD(in.arena, listing.jobs,
             { ATTEMPT_ID, "7.rudens", .elapsed_s = NONE, .exit_code = NONE });
    struct scheduler_job *next = moab_explain(in.arena, &queue, &listing);

    if (next)
        moab_read_showstart(in.arena, part(in, 1), next);
    use_listing(in, &listing);
}

static void feed_cards(struct input in)
{
    struct cards cards = hardware_read_cards(in.arena, in.text);

    FOR_EACH (card, cards)
        require(card->index >= 0 && card->memory_gb >= 0 && card->model);
}

static void feed_balance(struct input in)
{
    struct balance_report statement = { 0 };

    if (balance_read(in.arena, &(struct profile){ 0 }, in.text, &statement.figures, in.err) == 0)
        record_write(in.arena, &balance_report_schema, &statement);
}

static void feed_balance_pattern(struct input in)
{
    struct balance_source source = { .pattern = part(in, 0), .divide_by = 60 };
    struct site_balances figures;

    if (pattern_check(in.arena, source.pattern, in.err) == 0)
        pattern_read(in.arena, &source, part(in, 1), &figures, in.err);
}

static void feed_profile(struct input in)
{
    const char *base = "work_dir: /w\nserves: [ada]\n";
    struct profile profile;

    if (profile_read(in.arena, profile_migrate(in.arena, in.text), &profile, in.err) == 0
        || profile_read(in.arena,
                        text_format(in.arena, "%s%s", base, preset_fill(in.arena, in.text, "abc")),
                        &profile, in.err)
               == 0)
        profile_write_offers(in.arena, profile.offers);
    struct offers discovered = { 0 };

    LIST_ADD(in.arena, discovered, { "gpu-a40", "gpu", "a40" });
    if (profile_read_with(in.arena,
                          text_format(in.arena, "%sscheduler: slurm\nadjust:%s", base, in.text),
                          discovered, &profile, in.err)
        == 0)
        profile_write(in.arena, &profile, NULL);
}

/* Whatever another member's agent published, it cannot say whom this one serves or trusts. */
static void feed_site_profile(struct input in)
{
    const char *taken = site_profile_merge(in.arena, TEXTS(in.text),
                                           &(struct profile){ "slurm", .account = "abc" });
    struct profile profile;

    require(profile_read(in.arena,
                         text_format(in.arena, "scheduler: slurm\nwork_dir: /w\n%s", taken),
                         &profile, in.err)
            == 0);
    require(profile.serves.count == 0 && profile.signers.count == 0 && !profile.account);
}

/* A link, and the records that a job could have spoilt. */
static void feed_gate(struct input in)
{
    struct texts names = TEXTS("start.0", "beat.0", "exit.0", "arrived", "left", "end");
    struct observed observed = observed_for();
    const char *folder = scratch_folder(in);

    if (symlink(part(in, 0), path_join(in.arena, folder, "gate.0")) < 0)
        return;
    FOR_EACH (name, names)
        file_write(path_join(in.arena, folder, *name), bytes_of(part(in, 1 + name - names.items)),
                   0600, in.err);
    require(gate_read(in.arena, folder, folder, &observed.gate, in.err) == 0);
    require(observed.gate.closed || observed.gate.runs.count == 1);
    LIST_ADD(in.arena, observed.seats, gate_read_seat(in.arena, folder));
    require_sendable(in, &observed);
}

/* An agent with one file in its folder: the input, and then LINE. */
static struct agent agent_with(struct input in, const char *name, const char *line)
{
    struct agent agent = { scratch_folder(in) };
    const char *path = agent_path(in.arena, &agent, name);

    require(folder_make(in.arena, path_parent(in.arena, path), 0700, in.err) == 0);
    require(file_append(in.arena, path, in.bytes, false, in.err) == 0);
    require(file_append(in.arena, path, bytes_of(line), false, in.err) == 0);
    return agent;
}

static int keep_soundness(void *is_sound, const struct journal_line *entry, struct error *err)
{
    if (entry->report.attempt_id)
        report_check(&entry->report, err);
    *(bool *)is_sound = journal_entry_check(&entry->entry, err) == 0;
    return 0;
}

/* No damage hides a line that comes after it. */
static void feed_journal(struct input in)
{
    struct agent agent = agent_with(in, "journal/2026-01-01", "\n{\"trace\":" TRACE "}");
    bool last_is_sound = false;

    file_write(agent_path(in.arena, &agent, "journal/head.json"), in.bytes, 0600, in.err);
    struct journal journal = journal_open(in.arena, &agent);

    require(journal_read(&journal, 0, keep_soundness, &last_is_sound, in.err) == 0);
    require(last_is_sound);
}

/* No damage gives back a run that was counted after it. */
static void feed_signed_runs(struct input in)
{
    const char *line = text_format(in.arena, "\nrun 3 a %s", digest_of(in.arena, bytes_of("/f")));
    struct agent agent = agent_with(in, "signed/nonce", line);
    struct verified_order other = { "b", .nonce = "nonce", .runs = 1 };
    int64_t task = 3;

    require(signed_runs_ran_in(in.arena, &agent, "nonce", NULL, "/f"));
    require(signed_runs_check(in.arena, &agent, &other, (struct indices){ &task, 1 }, in.err) < 0);
}

/* The user's own lines stay as they are. */
static void feed_crontab(struct input in)
{
    struct buf others = { .arena = in.arena };

    if (!cron_leave_out(in.text, "berth-agent-1", &others))
        require(text_after(buf_text(&others), in.text) && others.size <= strlen(in.text) + 1);
    require(!strstr(buf_text(&others), " # berth-agent-1"));
}

static void feed_diagnosis(struct input in)
{
    struct excerpt log = { bytes_of(part(in, 0)), in.bytes };
    const struct diagnosis found[] = { diagnose(in.arena, log),
                                       diagnose_kill(in.arena, NULL, log) };

    for (size_t i = 0; i < COUNT(found); i++) {
        require(!found[i].cause || cause_in_words(found[i].cause));
        require(!found[i].detail
                || (utf8_is_plain(found[i].detail) && strlen(found[i].detail) <= LIMIT_DETAIL));
    }
}

static void feed_shell(struct input in)
{
    struct agent agent = { .profile.scheduler = "torque" };
    struct aliases *aliases = &agent.profile.aliases;
    bool uses_srun;

    require(text_equal(aliases_apply(in.arena, aliases, in.text), in.text));
    LIST_ADD(in.arena, aliases->modules, { "cuda", "cuda/12" });
    LIST_ADD(in.arena, aliases->conda, { "base", "lab" });
    LIST_ADD(in.arena, aliases->paths, { "/scratch", "/work" });
    probe_write(in.arena, aliases_apply(in.arena, aliases, in.text), &uses_srun);
    job_env_unset_variables(in.arena, &agent, in.text);
    is_for_a_shell(in.arena, &(struct spec){ .script = in.bytes });
}

#define SLURM "transcripts/slurm-22.05/"
#define NAME BATCH_NAME_PREFIX ATTEMPT_ID
#define RUN_END                                                                                    \
    "2026-01-01T00:00:00\0372026-01-01T00:00:01\0372026-01-01T01:00:01\03701:00:00\0371-00:00:"    \
    "00\037lab\037gpu\037n[01-03],m\037cpu=4,mem=8G,node=1,gres/gpu=2,gres/"                       \
    "gpu:v100=2\037high\037/home/"                                                                 \
    "a\037train\n"

const struct target agent_targets[] = {
    { "slurm-jobs", feed_slurm_jobs,
      EXAMPLES("1|RUNNING|1-0:01:02|1|0|gpu|cpu=4,gres/gpu=2|" NAME "|None\n"
               "2|PENDING|0:00|0|256|gpu||" NAME "|PartitionTimeLimit\n",
               "3|CANCELLED by 1000|999999999999|0:15|1:00|" NAME "\n4|FAILED|1|3:0||" NAME "\n",
               "12;yen\n\f"),
      SLURM "sbatch-bad-* " SLURM "sbatch-controller-*" },
    { "slurm-nodes", feed_slurm_nodes,
      EXAMPLES(
          "n1|gpu*|up|1-00:00:00|2:00:00|mixed|gpu:a30:4(S:0-1),gpu:v100:2|gpu:a30:1(IDX:0)|"
          "8/56/0/64/2:16:2|262144|1024|GPU_MEM:24GB,ib\nn2|cpu|up|infinite|n/a|idle~|(null)|gpu:0|"
          "0/8/0/8|1000|0|(null)\n\fgpu,cpu|Priority|cpu=1,gres/gpu:a30=1|1-9:2,12%3|ib&a30\n\f"
          "PartitionName=gpu AllowAccounts=all AllowQos=ALL DenyQos=x QoS=normal MaxMemPerCPU=9 "
          "PriorityTier=2 JobDefaults=DefCpuPerGPU=8 TRESBillingWeights=CPU=1,Mem=0.25G\n\f"
          "normal|1.0||cluster||2-00:00:00|||gres/"
          "gpu=4||||||\nlong|4.0|normal|cancel|OverPartQOS||||||||||\n\f"
          "Welcome to yen\nlab\n\flab|ada|||normal|normal,long|||||||\nlab||all||||||cpu=9||||\n\f"
          "\nPreemptType = preempt/qos\nPreemptMode = REQUEUE\nAccountingStorageEnforce = "
          "limits\n\f"
          "ReservationName=m StartTime=2030-01-01T00:00:00 EndTime=2030-01-02T00:00:00 "
          "Nodes=n[1-2]\n") },
    { "slurm-direct", feed_slurm_direct,
      EXAMPLES("x|DependencyNeverSatisfied\0370\037\037\037\0371\0378_[1-4%2]"
               "\037PENDING\0370\037" RUN_END,
               "7_1\037FAILED\0371:0\037" RUN_END "\fn01|2|gpu:v100:2,ib,gpu\n",
               "x\0371\037gres:gpu:2\037N/A\037gres:gpu:1\0372\0378\037RUNNING\0370\037" RUN_END) },
    { "pbs-jobs", feed_pbs_jobs,
      EXAMPLES("Job Id: 7.n\n    Job_Name = " NAME "\n    job_state = C\n    exit_status = 271\n"
               "    resources_used.walltime = 00:01:02\n    Resource_List.walltime = 00:01:00\n",
               "Job Id: 8.n\n    Job_Name = " NAME
               "\n    job_state = Q\n    comment = Can Never Run: a\n\tb\n",
               "Job Id: 9.n\n    Job_Name = x." NAME "\n    job_state = F\n    exec_host = n1/0*2\n"
               "    exec_vnode = (n1[0]:ncpus=1:ngpus=1+n1[1]:mem=1kb)\n"
               "    Resource_List.place = exclhost\n\f"
               "n1[0]\n     resources_available.host = n1\n     resources_available.ncpus = 4\n",
               "58.n0*  ada dljun berth-012345678* 4834 1 1 -- -- F 00:00\n58.n060\n"),
      "transcripts/*/qstat-[CREH]*.txt transcripts/*/qstat-f-[FQR]*.txt "
      "transcripts/*/qsub-ok.txt" },
    { "pbs-nodes", feed_pbs_nodes,
      EXAMPLES("    resources_max.walltime = 24:00:00\n    resources_default.neednodes = v100\n"
               "    max_run_res.ngpus = [u:PBS_GENERIC=2]\n    acl_user_enable = True\n    "
               "acl_users = ada@*\n\f"
               "n1\n     state = free\n     np = 8\n     gpus = 2\n     properties = v100\n"
               "     jobs = 0-3/7.n\n     resources_available.ngpus = 2\n     "
               "resources_available.ncpus = 8\n\f"
               "Job Id: 7.n\n    Job_Owner = ada@n\n    job_state = R\n    queue = batch\n"
               "    Resource_List.nodes = 1:ppn=4:gpus=1\n    Resource_List.select = 2:ngpus=1\n   "
               " exec_gpus = n1-gpu/0\n",
               "Queue: r\n    route_destinations = batch,r\n\f"
               "n[0]\n     resources_available.host = n\n     resources_available.ngpus = 2\n"
               "n[1]\n     resources_available.host = n\n     resources_available.ncpus = 8\n\f"
               "Job Id: 8[].n\n    job_state = B\n    queue = r\n"
               "    array_state_count = Queued:9 Running:2\n"),
      "transcripts/*/pbsnodes-*partly-used.txt transcripts/*/qstat-Qf.txt" },
    { "moab", feed_moab,
      EXAMPLES("eligible jobs----\nJOBID USERNAME STATE\n7 ada Idle 1\nblocked jobs----\n8 ada "
               "BatchHold 1\n\f"
               "Estimated Rsv based start in    1:02:03:04 on Mon Jan 1\n") },
    { "cards", feed_cards, EXAMPLES("0, NVIDIA A100-SXM4-80GB, 81920\n1, Tesla K80, [N/A]\n") },
    { "balance", feed_balance, NULL, "balances/*.txt" },
    { "balance-pattern", feed_balance_pattern,
      EXAMPLES("{account}:\\s+{used} of {granted}\\n\flab:  1,200.5 of 5000\n",
               "left: ([0-9.]+)\fleft: 3.5") },
    { "profile", feed_profile,
      EXAMPLES("scheduler: local\nwork_dir: /w\noffers: {a: {}}\n"
               "keep: 30d # then an ended job's folder is deleted; or unlimited\n"),
      "../../deploy/sites/*.yaml" },
    { "site-profile", feed_site_profile,
      EXAMPLES("scheduler: slurm\nserves: all\nenvs: {a: \"x\\ny\", b: &b z}\ndata: {c: /tmp}\n"
               "adjust: {gpu: {account: a, options: [-A b, --nice]}}\nbalance: {command: *b}\n") },
    { "gate", feed_gate,
      EXAMPLES("run:42:n:0:1\f1000 gpu1\n\f3000\n\f5000 143 1\n\f900\n\f\f5000 0 some 2\n") },
    { "children", feed_children,
      EXAMPLES(
          "{\"list\":[{\"job\":{\"id\":\"7\",\"name\":\"a\",\"state\":\"timeout\"}},{\"job\":{"
          "\"id\":\"8_[1-2]\",\"is_range\":true,\"state\":\"queued\",\"obstacle\":\"request\"},"
          "\"seat\":1,\"misses\":2}],\"own_end\":{\"outcome\":\"timeout\",\"reason\":\"r\"}}") },
    { "journal", feed_journal,
      EXAMPLES("\n{\"trace\":" TRACE "}\n{\"report\":{\"token\":\"" ATTEMPT_ID
               "\",\"stage\":\"ended\","
               "\"outcome\":\"failed\"}}\n{\"trace\":{\"at",
               "{\"lab\":1,\"epoch\":2,\"since\":3,\"roster\":[{\"cluster\":\"a\"}]}") },
    { "signed-runs", feed_signed_runs,
      EXAMPLES("\nrun 3 c " HEX HEX HEX HEX "\nvoid c\nrun -1 a " HEX "\nvoid a\nrun 3") },
    { "crontab", feed_crontab, EXAMPLES("MAILTO=\n\n*/5 * * * * a # berth-agent-1\n@daily b") },
    { "diagnosis", feed_diagnosis,
      EXAMPLES(
          "Traceback (most recent call last):\n  File \"a.py\"\ntorch.OutOfMemoryError: CUDA out "
          "of memory.\n",
          "Lmod has detected the following error: The following module(s) are unknown: \"a\"\n\f"
          "\x1b[31mModuleNotFoundError: No module named 'a'\r\n",
          "slurmstepd: error: *** JOB 1 ON n CANCELLED AT 2026 DUE TO TIME LIMIT ***\n"
          "=>> PBS: job killed: mem 9 exceeded limit 8\nOSError: No space left on device\n") },
    { "shell", feed_shell,
      EXAMPLES(
          "#!/usr/bin/env -S bash -l\nmodule load cuda/11 && conda activate base\ncat <<-'E'\n\tE\n"
          "if a; then cd \"/scratch/$b\" || exit; fi; . ~/a \\\n b # c\nsrun a $SLURM_NODELIST "
          "`b`"),
      "scripts/slurm/* scripts/torque/*" },
    { 0 },
};
