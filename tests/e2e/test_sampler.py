"""sampler.sh by itself, on output in the forms that NVIDIA documents for nvidia-smi."""
import json
import os

import pytest

from lab import ROOT, run, write

SAMPLER = ROOT / "agent/wrapper/sampler.sh"

FOUR = """0, GPU-0a5e1c52-0000-0000-0000-000000000000, 10, 1000, 81920
1, GPU-1b6f2d63-0000-0000-0000-000000000000, 20, 2000, 81920
2, GPU-2c703e74-0000-0000-0000-000000000000, 40, 4000, 81920
3, GPU-3d814f85-0000-0000-0000-000000000000, 80, 8000, 81920
"""
TWO = "".join(FOUR.splitlines(keepends=True)[:2])

MIG = """case $1 in
--query-gpu=*) echo '0, GPU-5d5ba0d6, [N/A], 30268, 40960' ;;
-L) cat <<END
GPU 0: A100-SXM4-40GB (UUID: GPU-5d5ba0d6)
  MIG 3g.20gb     Device  0: (UUID: MIG-c7384736)
  MIG 3g.20gb Device 1: (UUID: MIG-GPU-5d5ba0d6/2/0)
END
;;
*) cat <<END
| N/A   32C    P0    69W / 400W |  30268MiB / 40960MiB |     N/A      Default |
| GPU  GI  CI  MIG |         Memory-Usage |        Vol|         Shared        |
|  0    1   0   0  |    268MiB / 20224MiB | 42      0 |  3   0    2    0    0 |
|                  |      0MiB / 32767MiB |           |                       |
|  0    2   0   1  |  19000MiB / 20096MiB | 42      0 |  3   0    2    0    0 |
|    0    1    0      58866      C   ./BlackScholes                    253MiB |
END
esac"""


@pytest.fixture
def sampler(tmp_path):
    """Runs lines of bash after the sampler's own, and returns the record that they print."""
    def sample(nvidia_smi, lines, visible=None):
        write(tmp_path / "nvidia-smi", f"#!/bin/bash\n{nvidia_smi}\n", executable=True)
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        env.update({} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
        done = run(["bash", "-c", f"source {SAMPLER}; start_record; {lines}"],
                   None, env=env, cwd=tmp_path)
        return json.loads(done.stdout or "null")
    return sample


def printing(text):
    return f"cat <<'END'\n{text}END"


def figures(record):
    return record and (record["gpus"], record["utilisation"], record["peak_memory_mib"])


@pytest.mark.parametrize("in_sight, visible, given, expected", [
    (FOUR, "2", 1, (1, 40, 4000)),
    (FOUR, "3,1", 2, (2, 50, 8000)),
    (FOUR, "0,2,-1,1", 2, (2, 25, 4000)),  # CUDA stops at an invalid index
    (FOUR, "GPU-1b6f2d63-0000-0000-0000-000000000000,GPU-2c70", 2, (2, 30, 4000)),
    (TWO, "2,3", 2, (2, 15, 2000)),  # a cgroup has renumbered them
    (TWO, None, 2, (2, 15, 2000)),
    (FOUR, None, 2, None),  # nothing says which two
    (FOUR, "", 1, None),
    (FOUR, "NoDevFiles", 1, None),
    (FOUR, "7", 1, None),
    (FOUR, "*", 1, None),
    (TWO, "GPU-ffff,GPU-eeee", 2, None),
    ("WARNING: infoROM is corrupted\n\n" + FOUR.replace("\n", "\r\n"), "1", 1, (1, 20, 2000)),
    ("0, GPU-a, [N/A], 512, 4096\n", "0", 1, (1, None, 512)),
    ("0, GPU-a, [Not Supported], [Insufficient Permissions], [N/A]\n", "0", 1, (1, None, None)),
    ("0, GPU-a, 50, 1, 9\n1, GPU-b, [Unknown Error], 3, 9\n", "0,1", 2, (2, 50, 3)),
    ("0, GPU-a, 101, 099, 1+1\n", "0", 1, (1, None, None)),
    ("Failed to initialize NVML: Driver/library version mismatch\n", "0", 1, None),
    ("No devices were found\n", None, 1, None),
])
def test_only_the_jobs_own_gpus_are_sampled(sampler, in_sight, visible, given, expected):
    record = sampler(printing(in_sight), f"take_sample {given} 1 && print_record", visible)
    assert figures(record) == expected


@pytest.mark.parametrize("visible, expected", [
    ("MIG-c7384736", (1, None, 268)),
    ("MIG-GPU-5d5ba0d6/2/0", (1, None, 19000)),
    ("MIG-ffffffff", None),
])
def test_a_mig_slice_has_its_own_memory_and_is_never_idle(sampler, visible, expected):
    record = sampler(MIG, "take_sample 1 1 && print_record", visible)
    assert figures(record) == expected
    assert not record or (record["idle_gpu_s"], record["memory_mib"] // 1000) == (0, 20)


def test_a_long_run_has_a_bounded_series_and_exact_totals(sampler):
    record = sampler("", """
        for ((at = 30; at <= 36000; at += 30)); do
            own=("0 a $((at <= 27000 ? 80 : 0)) $((at == 300 ? 9000 : 100)) 16384" "1 b 4 0 16384")
            add_sample $at
        done
        print_record""")
    samples = record.pop("samples")
    assert record == {"gpus": 2, "gpus_used": 1, "measured_s": 36000, "idle_gpu_s": 45000,
                      "idle_s": 9000, "utilisation": 32, "peak_memory_mib": 9000,
                      "memory_mib": 16384}
    assert 60 <= len(samples) <= 120
    assert samples[0] == {"at_s": 510, "utilisation": 42, "memory_mib": 9000}
    assert samples[-1] == {"at_s": 36000, "utilisation": 2, "memory_mib": 100}


def test_a_gap_between_samples_is_not_counted_as_idle(sampler):
    record = sampler("", "own=('0 a 0 0 1'); add_sample 30; add_sample 86400; print_record")
    assert record["idle_gpu_s"] == 90


def test_a_hanging_nvidia_smi_is_killed_and_sampling_goes_on(sampler):
    record = sampler(f"[ $HANG ] && exec sleep 600\n{printing(TWO)}", """
        HANG=1 SMI_TIMEOUT=0.1 take_sample 2 1 && exit
        while kill -0 "$hung"; do sleep 0.01; done
        take_sample 2 2 && print_record""")
    assert [sample["at_s"] for sample in record["samples"]] == [2]


def test_stopping_the_sampler_ends_a_call_that_is_under_way(sampler):
    assert sampler("echo $$ >pid; exec sleep 600", """
        sample_gpus 1 record 1 &
        until [ -s pid ]; do sleep 0.01; done
        kill $!
        while [ -e /proc/$(<pid)/cwd ]; do sleep 0.01; done
        echo true""")


CARDS = """case $1 in
-L) cat <<END
GPU 0: NVIDIA A100 80GB PCIe (UUID: GPU-5d5ba0d6)
  MIG 3g.40gb     Device  0: (UUID: MIG-c7384736)
  MIG 1g.10gb     Device  1: (UUID: MIG-a28ad590)
GPU 1: Tesla T4 (UUID: GPU-1b6f2d63)
GPU 2: NVIDIA H100 NVL (UUID: GPU-2c703e74)
END
;;
--query-gpu=index,uuid,pci.bus_id,memory.total) cat <<END
0, GPU-5d5ba0d6, 00000000:17:00.0, 81920
1, GPU-1b6f2d63, 00000000:3B:00.0, 15360
2, GPU-2c703e74, 00000000:5E:00.0, 95830
END
;;
'') echo '| NVIDIA-SMI 535.104.05    Driver Version: 535.104.05    CUDA Version: 12.2     |'
esac"""


@pytest.mark.parametrize("visible, expected", [
    ("1", ["00000000:3B:00.0,15360,Tesla T4"]),
    ("GPU-2c70,1", ["00000000:5E:00.0,95830,NVIDIA H100 NVL", "00000000:3B:00.0,15360,Tesla T4"]),
    ("MIG-a28ad590", ["MIG-a28ad590,,NVIDIA A100 80GB PCIe MIG 1g.10gb"]),
    ("0", []),  # one of its slices, and nothing says which
    (None, []),
])
def test_the_sampler_first_records_what_the_jobs_own_devices_are(sampler, tmp_path, visible,
                                                                 expected):
    sampler(CARDS, """
        sample_gpus 1 record 1 devices >/dev/null &
        until [ -e devices ]; do sleep 0.01; done
        kill $!""", visible)
    assert (tmp_path / "devices").read_text().splitlines() == [*expected, "cuda 12.2"]
