#include "scheduler/local/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "scheduler/local/hardware.h"

#define CHECK_EVERY_MS 100
#define POLITE_NICENESS 10
#define GRACE_MS (10 * SECOND_MS) /* from SIGTERM to SIGKILL */

#define RECORD struct local_job
const struct schema local_job_schema =
    SCHEMA(FIELD(dir), FIELD(attempt_id), FIELD(batch_path), FIELD(log), FIELD(cpus), FIELD(gpus),
           FIELD(time_s), FIELD(cards), FIELD(is_polite));
#undef RECORD

static const char *const state_names[] = { "pending",       "hopeless", "active",
                                           "exited",        "timeout",  "cancelled",
                                           "out_of_memory", "evicted",  NULL };

#define RECORD struct scheduler_job
const struct schema local_scheduler_job_schema =
    SCHEMA(FIELD(attempt_id, .former_key = "token"), FIELD(id), ENUM_FIELD(state, state_names),
           FIELD(detail), MAYBE_FIELD(elapsed_s), MAYBE_FIELD(exit_code));
#undef RECORD

struct supervisor {
    struct arena *arena;
    struct local_job job;
    struct scheduler_job listed;
    int slots;
    sigset_t signals;
};

off_t local_job_slot(const char *attempt_id)
{
    return (off_t)(strtoull(attempt_id, NULL, 16) >> 4 | UINT64_C(1) << 60);
}

const char *local_jobs_folder(struct arena *arena, const char *dir)
{
    return path_join(arena, dir, "local/jobs");
}

int local_open_slots(struct arena *arena, const char *dir, struct error *err)
{
    if (folder_make(arena, local_jobs_folder(arena, dir), 0700, err) < 0)
        return -1;
    return file_open(arena, path_join(arena, dir, "local/slots"), O_RDWR | O_CREAT, 0600, err);
}

static int publish(struct supervisor *self, enum scheduler_job_state state, const char *detail,
                   struct error *err)
{
    const char *path =
        path_join(self->arena, local_jobs_folder(self->arena, self->job.dir), self->job.attempt_id);

    self->listed.state = state;
    self->listed.detail = detail;
    return file_save(self->arena, path, &local_scheduler_job_schema, &self->listed, err);
}

/* Sleeps for CHECK_EVERY_MS, or until a child ends. Returns true if SIGTERM cancelled the job. */
static bool wait_for_signal(const struct supervisor *self)
{
    return sigtimedwait(&self->signals, NULL, &(struct timespec){ 0, CHECK_EVERY_MS * 1000000L })
           == SIGTERM;
}

static void set_queue_lock(const struct supervisor *self, short type)
{
    struct flock head = { .l_type = type, .l_whence = SEEK_SET, .l_start = QUEUE_SLOT, .l_len = 1 };

    while (fcntl(self->slots, F_SETLKW, &head) < 0 && errno == EINTR)
        continue;
}

/* Waits for the job's CPUs and GPUs. Only the supervisor at the head of the queue takes slots, and
 * it keeps those that it gets while it waits for more, so a large job cannot starve. Until this
 * returns, SIGTERM simply ends the process. */
static int take_slots(struct supervisor *self, struct texts *cards, struct error *err)
{
    const struct local_job *job = &self->job;
    int64_t cpus = 0, all_cpus = hardware_cpus();
    bool *mine = arena_alloc(self->arena, all_cpus * sizeof *mine);

    if (job->cpus > all_cpus || job->gpus > (int64_t)job->cards.count)
        return fail(err, ERROR_REFUSED, "this machine no longer has that many CPUs or GPUs");
    set_queue_lock(self, F_WRLCK);
    for (;; clock_sleep(CHECK_EVERY_MS)) {
        for (int64_t cpu = 0; cpu < all_cpus && cpus < job->cpus; cpu++)
            if (!mine[cpu] && (mine[cpu] = file_try_lock(self->slots, CPU_SLOT(cpu))))
                cpus++;
        FOR_EACH (card, job->cards)
            if ((int64_t)cards->count < job->gpus
                && file_try_lock(self->slots, GPU_SLOT(strtol(*card, NULL, 10))))
                texts_add_once(self->arena, cards, *card);
        if (cpus == job->cpus && (int64_t)cards->count == job->gpus)
            break;
    }
    set_queue_lock(self, F_UNLCK);
    return 0;
}

static pid_t start_job(struct supervisor *self, struct texts cards, struct error *err)
{
    struct arena *arena = self->arena;
    struct process process = {
        .argv = TEXTS("/bin/bash", self->job.batch_path),
        .environment = process_environment(arena),
        .log = self->job.log,
        .dies_with_parent = true,
    };

    texts_add_all(
        arena, &process.environment,
        TEXTS(text_format(arena, "BERTH_LOCAL_ID=%s", self->listed.id),
              text_format(arena, "CUDA_VISIBLE_DEVICES=%s", texts_join(arena, cards, ",")),
              "CUDA_DEVICE_ORDER=PCI_BUS_ID")); /* as nvidia-smi numbers them */
    return process_start(arena, &process, err);
}

static enum scheduler_job_state watch_job(struct supervisor *self, pid_t pid)
{
    int64_t started = clock_steady(), deadline = started + self->job.time_s * SECOND_MS;
    enum scheduler_job_state end = LISTED_EXITED;
    int status;

    while (!process_ended(pid, &status)) {
        bool cancelled = wait_for_signal(self), overdue = clock_steady() >= deadline;

        if (end == LISTED_EXITED && (cancelled || overdue)) {
            end = cancelled ? LISTED_CANCELLED : LISTED_TIMEOUT;
            deadline = clock_steady() + GRACE_MS;
            kill(-pid, SIGTERM);
        } else if (overdue) {
            kill(-pid, SIGKILL);
        }
    }
    kill(-pid, SIGKILL); /* any processes that the job left behind */
    self->listed.exit_code = status;
    self->listed.elapsed_s = (clock_steady() - started) / SECOND_MS;
    return end;
}

static int supervise(struct supervisor *self, struct error *err)
{
    struct texts cards = { 0 };
    struct error ignored; /* run the job even if its state cannot be saved */

    if (take_slots(self, &cards, err) < 0)
        return publish(self, LISTED_EXITED, err->text, &ignored);
    sigemptyset(&self->signals);
    sigaddset(&self->signals, SIGTERM);
    sigaddset(&self->signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &self->signals, NULL);
    publish(self, LISTED_ACTIVE, NULL, &ignored);
    if (self->job.is_polite) /* the job inherits this, and the kernel applies it to its I/O too */
        setpriority(PRIO_PROCESS, 0, POLITE_NICENESS);

    pid_t pid = start_job(self, cards, err);

    if (pid < 0)
        return publish(self, LISTED_EXITED, err->text, &ignored);
    return publish(self, watch_job(self, pid), NULL, err);
}

/* Called in the child once the job is listed. Closing the standard streams lets the agent's
 * process_run() return, and closing READY lets the parent exit. */
static void detach(int ready)
{
    int nothing = open("/dev/null", O_RDWR);

    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    close(nothing);
    close(ready);
}

static int run_supervise(struct invocation *call, struct error *err)
{
    struct supervisor self = { .arena = call->arena };
    int ready[2];
    char nothing;

    if (record_read(call->arena, &local_job_schema, bytes_of(call->args.items[0]), &self.job, err)
        < 0)
        return -1;
    if (!self.job.dir || !self.job.batch_path || !is_hex(self.job.attempt_id, ATTEMPT_ID_LENGTH))
        return fail(err, ERROR_USAGE, "this command is for the agent's own use");
    /* A plain fork, since the child goes on in this program. The parent exits, so the supervisor is
     * no child of the agent's and needs no reaping. */
    pid_t child = pipe2(ready, O_CLOEXEC) < 0 ? -1 : fork();

    if (child < 0)
        return fail_errno(err, "cannot start a process");
    if (child > 0) {
        close(ready[1]);
        return read(ready[0], &nothing, 1) < 0 ? fail_errno(err, "cannot wait for the supervisor")
                                               : 0;
    }
    self.listed =
        (struct scheduler_job){ self.job.attempt_id, format_integer(call->arena, getpid()),
                                .elapsed_s = NONE, .exit_code = NONE };
    self.slots = local_open_slots(call->arena, self.job.dir, err);
    if (self.slots < 0)
        return -1;
    if (!file_try_lock(self.slots, local_job_slot(self.job.attempt_id)))
        return fail_errno(err, "cannot lock a file in %s", self.job.dir);
    if (publish(&self, LISTED_PENDING, "the machine is busy", err) < 0)
        return -1;
    puts(self.listed.id);
    fflush(stdout);
    detach(ready[1]);
    return supervise(&self, err);
}

const struct command supervise_command = {
    .name = "supervise",
    .arguments = "JOB",
    .summary = "Look after one job of the local scheduler",
    .example = "(the agent runs this itself)",
    .min_args = 1,
    .max_args = 1,
    .hidden = true,
    .run = run_supervise,
};
