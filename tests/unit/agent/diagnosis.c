#include "diagnose/diagnosis.h"

#include "berth/model/cause.h"
#include "support.h"

#define OOM "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB."
#define NO_MODULE "ERROR: Unable to locate a modulefile for 'cuda/9'"
#define NO_PACKAGE "ModuleNotFoundError: No module named 'torch'"
#define NO_TRITON "ModuleNotFoundError: No module named 'triton'\ngoing on without it"
#define NO_DNS "socket.gaierror: [Errno -3] Temporary failure in name resolution"
#define OOM_KILL "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=42.batch."

struct example {
    const char *cause, *log;
};

static struct diagnosis of_failure(const char *log)
{
    return diagnose(arena, (struct excerpt){ .tail = bytes_of(log) });
}

static const char *training(int lines)
{
    struct buf log = { .arena = arena };

    for (int step = 0; step < lines; step++)
        buf_printf(&log, "step %d: loss 0.1\n", step);
    return buf_text(&log);
}

static void test_each_pattern_gives_its_cause_and_its_line(void **state)
{
    static const struct example examples[] = {
        { "gpu_oom", "RuntimeError: CUDA out of memory. Tried to allocate 12.50 MiB (GPU 0; 10.92 "
                     "GiB total capacity; 8.57 MiB already allocated)" },
        { "gpu_oom", "[rank0]: torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate "
                     "2.00 GiB. GPU 0 has a total capacty of 79.15 GiB of which 0 bytes is free." },
        { "gpu_oom", "RuntimeError: CUDA error: out of memory" },
        { "gpu_oom", "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling "
                     "`cublasCreate(handle)`" },
        { "gpu_oom", "torch.OutOfMemoryError: HIP out of memory. Tried to allocate 1.00 GiB." },
        { "gpu_oom",
          "ResourceExhaustedError: OOM when allocating tensor with shape[64,512] and type float on "
          "/job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc" },
        { "gpu_oom", "ResourceExhaustedError: OOM when allocating tensor of shape [3,3]" },
        { "gpu_oom", "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory "
                     "while trying to allocate 8589934592 bytes." },
        { "gpu_oom",
          "RuntimeError: Resource exhausted: Out of memory while trying to allocate 4 bytes" },
        { "gpu_oom", "RESOURCE_EXHAUSTED: Out of memory allocating 1024 bytes." },
        { "gpu_oom", "RESOURCE_EXHAUSTED: Failed to allocate request for 1.98GiB (2126008320B) on "
                     "device ordinal 0" },
        { "gpu_oom", "cupy.cuda.memory.OutOfMemoryError: out of memory to allocate 1638400 bytes "
                     "(total 11811160064 bytes)" },
        { "gpu_oom", "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,000,000,000 "
                     "bytes (allocated so far: 1,024 bytes, limit set to: 2,048 bytes)." },
        { "gpu_oom", "ERROR (nnet3-train[5.5]:AllocateNewRegion():cu-allocator.cc:519) Failed to "
                     "allocate a memory region of 2097152 bytes." },
        { "host_oom", OOM_KILL },
        { "host_oom",
          "[2026-01-05T10:00:00.000] error: Detected 2 oom_kill events in StepId=42.0." },
        { "host_oom", "Some of the step tasks have been OOM Killed." },
        { "host_oom", "srun: error: gpu1: task 0: Out Of Memory" },
        { "host_oom", "srun: error: gpu1: tasks 0-3: Out Of Memory" },
        { "host_oom",
          "slurmstepd: error: Job 42 exceeded memory limit (2048 > 1024), being killed" },
        { "host_oom", "slurmstepd: error: Exceeded job memory limit" },
        { "host_oom", "=>> PBS: job killed: vmem 2048 exceeded limit 1024" },
        { "host_oom", "=>> PBS: job killed: pvmem exceeded limit 1024" },
        { "host_oom", "=>> PBS: job killed: mem job total 2048 kb exceeded limit 1024 kb" },
        { "host_oom", "=>> PBS: job killed: mem 2048kb exceeded limit 1024kb" },
        { "host_oom", "Cgroup mem limit exceeded: oom-kill" },
        { "host_oom", "Cgroup memsw limit exceeded" },
        { "host_oom", "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for "
                      "an array with shape (100000, 100000) and data type float64" },
        { "host_oom", "OSError: [Errno 12] Cannot allocate memory" },
        { "time_limit", "slurmstepd: error: *** STEP 42.0 ON gpu1 CANCELLED AT 2026-01-05T10:00:00 "
                        "DUE TO TIME LIMIT ***" },
        { "time_limit", "=>> PBS: job killed: walltime 75 exceeded limit 60" },
        { "time_limit", "=>> PBS: job killed: cput 75 exceeded limit 60" },
        { "cpu_limit", "=>> PBS: job killed: ncpus 7.9 exceeded limit 2 (burst)" },
        { "preempted",
          "*** JOB 42 ON gpu1 CANCELLED AT 2026-01-05T10:00:00 DUE TO PREEMPTION ***" },
        { "node_failure", "*** JOB 42 ON gpu1 CANCELLED AT 2026-01-05T10:00:00 DUE TO NODE "
                          "FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***" },
        { "missing_module", "Lmod has detected the following error: The following module(s) are "
                            "unknown: \"cuda/9\"" },
        { "missing_module",
          "These module(s) or extension(s) exist but cannot be loaded as requested: \"cudnn\"" },
        { "missing_module", "Le ou les module(s) suivants sont inconnus: \"cuda/9\"" },
        { "missing_module", "Die folgenden Module konnten nicht gefunden werden: \"cuda/9\"" },
        { "missing_module", "Los siguientes módulos son desconocidos: \"cuda/9\"" },
        { "missing_module",
          "ModuleCmd_Load.c(213):ERROR:105: Unable to locate a modulefile for 'x'" },
        { "shell_setup", "job.sh: line 3: module: command not found" },
        { "shell_setup", "job.sh: line 4: conda: command not found" },
        { "shell_setup", "job.sh: 4: conda: not found" },
        { "shell_setup", "/home/ada/flood_warning/job.sh: 3: module: not found" },
        { "shell_setup", "CondaError: Run 'conda init' before 'conda activate'" },
        { "shell_setup", "CommandNotFoundError: Your shell has not been properly configured to use "
                         "'conda activate'." },
        { "missing_env", "EnvironmentNameNotFound: Could not find conda environment: torch" },
        { "missing_env", "EnvironmentLocationNotFound: Not a conda environment: /envs/torch" },
        { "old_library", "ImportError: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not found" },
        { "old_library", "ImportError: /lib64/libstdc++.so.6: version `CXXABI_1.3.9' not found" },
        { "missing_package", NO_PACKAGE },
        { "disk_full", "OSError: [Errno 28] No space left on device" },
        { "disk_full", "NoSpaceLeftError: No space left on devices." },
        { "disk_full", "OSError: [Errno 122] Disk quota exceeded: 'last.pt'" },
        { "no_network", "OSError: [Errno 101] Network is unreachable" },
        { "no_network", "curl: (7) Failed connect to github.com:443; No route to host" },
        { "no_network", NO_DNS },
        { "no_network", "curl: (6) Could not resolve host: example.org" },
        { "no_network", "fatal: unable to access 'https://example.org/a/': Could not resolve host: "
                        "example.org" },
        { "no_network",
          "urllib.error.URLError: <urlopen error [Errno -2] Name or service not known>" },
        { "no_network",
          "OSError: We couldn't connect to 'https://huggingface.co' to load this file" },
        { "no_network", "ValueError: Connection error, and we cannot find the requested files in "
                        "the cached path." },
        { "no_network",
          "CondaHTTPError: HTTP 000 CONNECTION FAILED for url <https://repo.anaconda.com>" },
    };

    for (EACH_CASE(example, examples)) {
        struct diagnosis found =
            of_failure(text_format(arena, "starting\r\n%s\r\ncleaning up\r\n", example->log));

        assert_text(found.cause, example->cause);
        assert_text(found.detail, example->log);
        assert_non_null(cause_in_words(found.cause));
    }
}

static void test_look_alikes_are_taken_for_what_they_are(void **state)
{
    static const struct example examples[] = {
        { NULL, "W bfc_allocator.cc:246] Allocator (GPU_0_bfc) ran out of memory trying to "
                "allocate 2.06GiB. The caller indicates that this is not a failure, but may mean "
                "that there could be performance gains" },
        { NULL, "I cuda_driver.cc:831] failed to allocate 10.91G from device: "
                "CUDA_ERROR_OUT_OF_MEMORY: out of memory" },
        { "host_oom", "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to "
                      "allocate 8 bytes." },
        { "host_oom", "ResourceExhaustedError: OOM when allocating tensor with shape[9] and type "
                      "float on /job:localhost/replica:0/task:0/device:CPU:0 by allocator cpu" },
        { "unsupported_gpu",
          "RuntimeError: CUDA error: no kernel image is available for execution on the device" },
        { NULL, "| WARNING: ran out of memory with exception: " OOM " Skipping batch" },
        { NULL, "    if \"CUDA out of memory\" in str(error):" },
        { NULL, "*** JOB 42 ON gpu1 CANCELLED AT 2026-01-05T10:00:00 ***" },
        { NULL,
          "*** JOB 42 ON gpu1 CANCELLED AT 2026-01-05T10:00:00 DUE to SIGNAL Terminated ***" },
        { NULL, "*** JOB 42 ON gpu1 CANCELLED AT 2026-01-05T10:00:00 DUE TO JOB REQUEUE ***" },
        { NULL, "CondaHTTPError: HTTP 404 NOT FOUND for url <https://repo.anaconda.com/x>" },
        { NULL, "[W socket.cpp:601] [c10d] The IPv6 network addresses of (gpu1, 29500) cannot be "
                "retrieved (gai error: -2 - Name or service not known)." },
        { NULL, "[W socket.cpp:663] [c10d] The client socket has failed to connect to "
                "[gpu1]:29500 (errno: 101 - Network is unreachable)." },
        { NULL, "RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:799] connect "
                "[10.0.0.4]:4242: No route to host" },
        { NULL, "gpu1:1:1 [0] NCCL INFO Call to connect returned No route to host, retrying" },
        { NULL, "gpu1:1:1 [0] NCCL WARN Connect to 10.0.0.4<56849> failed : No route to host" },
        { NULL, "socketStartConnect: Connect to 10.0.0.4<56849> failed : No route to host" },
        { NULL, "'[Errno 101] Network is unreachable' thrown while requesting HEAD "
                "https://huggingface.co/gpt2/resolve/main/config.json" },
        { NULL, "job.sh: line 9: 4242 Killed  python train.py" },
        { NULL, "job.sh: line 9: pyhton: command not found" },
        { NULL, "" },
    };

    for (EACH_CASE(example, examples))
        assert_text(of_failure(example->log).cause, example->cause);
}

static void test_of_several_patterns_the_one_that_ended_the_job_decides(void **state)
{
    static const struct example examples[] = {
        { "missing_module", NO_MODULE "\n" NO_PACKAGE },
        { "missing_module", NO_MODULE "\nconda: command not found\nTypeError: in Python 2" },
        { "gpu_oom", NO_MODULE "\n" OOM },
        { "gpu_oom", OOM "\n" NO_DNS },
        { "disk_full", OOM "\nhalving the batch\nNo space left on device" },
        { "host_oom", OOM_KILL "\n" OOM },
        { "no_network", "CondaHTTPError: HTTP 000\nCould not find conda environment: x" },
        { "missing_package", "wandb: WARNING " NO_DNS "\n" NO_PACKAGE },
        { "no_network", "WARNING: Retrying after 'Network is unreachable'\n"
                        "ERROR: No matching distribution found for torch\n" NO_PACKAGE },
        { NULL, "ERROR: No matching distribution found for troch" },
        { NULL, OOM "\nhalving the batch\nKeyError: 'label'" },
        { NULL, NO_DNS "\nworking offline\nValueError: bad shape" },
        { "gpu_oom", OOM "\n\nDuring handling of the above exception, another exception occurred:"
                         "\n\nValueError: no batch size fits" },
        { "gpu_oom", OOM "\nException ignored in: <function tqdm.__del__>\nTypeError: None" },
        { "gpu_oom", OOM "\nError in atexit._run_exitfuncs:\nAttributeError: no 'finish'" },
        { NULL, NO_DNS "\nRuntimeError: mat1 and mat2 shapes cannot be multiplied (1x2 and 3x4)" },
        { NULL, NO_TRITON "\nKeyError: 'label'" },
        { NULL, NO_TRITON "\nRuntimeError: CUDA error: device-side assert triggered" },
        { NULL, NO_TRITON "\nSyntaxError: invalid syntax" },
        { "old_library", "version `GLIBCXX_3.4.29' not found\n"
                         "During handling of the above exception\n" NO_PACKAGE },
    };

    for (EACH_CASE(example, examples))
        assert_text(of_failure(example->log).cause, example->cause);
    assert_text(of_failure(NO_TRITON "\n" NO_PACKAGE).detail, NO_PACKAGE);
}

static void test_what_a_job_long_outlived_counts_only_if_it_explains_the_end(void **state)
{
    struct excerpt long_log = { bytes_of(NO_MODULE "\n" OOM), bytes_of(NO_PACKAGE) };

    assert_text(of_failure(text_format(arena, OOM "\n%s", training(400))).cause, "gpu_oom");
    assert_null(of_failure(text_format(arena, OOM "\n%s", training(600))).cause);
    assert_null(of_failure(text_format(arena, NO_MODULE "\n%s", training(600))).cause);
    assert_text(
        of_failure(text_format(arena, NO_MODULE "\n%snvcc: command not found", training(600)))
            .detail,
        NO_MODULE);
    assert_null(
        of_failure(text_format(arena, NO_DNS "\n%s" NO_TRITON "\nKeyError: 3", training(600)))
            .cause);
    assert_text(diagnose(arena, long_log).detail, NO_MODULE);
}

static void test_the_schedulers_verdict_wins_and_the_log_gives_its_line(void **state)
{
    struct excerpt log = { .tail = bytes_of(OOM "\n" OOM_KILL "\n") };
    struct diagnosis timeout = diagnose_kill(arena, CAUSE_TIME_LIMIT, log);

    assert_text(timeout.cause, "time_limit");
    assert_null(timeout.detail);
    assert_text(diagnose_kill(arena, CAUSE_HOST_OOM, log).detail, OOM_KILL);
}

static void test_the_deciding_line_is_short_and_printable_whatever_the_log_holds(void **state)
{
    static const char binary[] = "\0\xff\n\033[J" OOM " \033]0;title\a\xff\0!\n\033[";
    const char *wide = text_format(arena, "é%s" OOM "%s", repeated('x', MIB), repeated('y', MIB));
    struct excerpt log = { .tail = { binary, sizeof binary - 1 } };

    assert_text(diagnose(arena, log).detail, OOM " ?]0;title?? !");
    assert_text(
        of_failure("\033[1;35mModuleNotFoundError\033[0m: \033[35mNo module named 'torch'\033[0m")
            .detail,
        NO_PACKAGE);
    assert_text(of_failure(" 10%|#   |\r 20%|##  |\r" OOM "\r 20%|##  |").detail, OOM);
    assert_text(of_failure("error: The following module(s) are\nunknown: \"cuda/9\"\n").detail,
                "error: The following module(s) are unknown: \"cuda/9\"");
    assert_contains(of_failure(wide).detail, OOM);
    assert_int_equal(strlen(of_failure(wide).detail), LIMIT_DETAIL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_pattern_gives_its_cause_and_its_line),
        TEST(test_look_alikes_are_taken_for_what_they_are),
        TEST(test_of_several_patterns_the_one_that_ended_the_job_decides),
        TEST(test_what_a_job_long_outlived_counts_only_if_it_explains_the_end),
        TEST(test_the_schedulers_verdict_wins_and_the_log_gives_its_line),
        TEST(test_the_deciding_line_is_short_and_printable_whatever_the_log_holds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
