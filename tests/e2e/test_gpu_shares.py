"""gpu_shares.sh by itself, on the variables that schedulers set for AMD's and NVIDIA's GPUs."""
import os

import pytest

from lab import ROOT, run

NAMES = {"rocr": "ROCR_VISIBLE_DEVICES", "hip": "HIP_VISIBLE_DEVICES",
         "cuda": "CUDA_VISIBLE_DEVICES", "opencl": "GPU_DEVICE_ORDINAL"}


def variables(text):
    return {NAMES[word.split("=")[0]]: word.split("=")[1] for word in text.split()}


@pytest.mark.parametrize("maker, given, expected", [
    ("amd", "rocr=4,5,6,7", "rocr=5,7"),
    ("amd", "hip=4,5", "hip=5"),
    ("amd", "cuda=4,5 opencl=4,5", "cuda=5 opencl=5"),
    ("amd", "rocr=0,1,2,3 hip=0,1,2,3 cuda=0,1,2,3", "rocr=1,3 hip=0,1 cuda=0,1"),
    ("amd", "rocr=2,3 cuda=2,3 opencl=2,3", "rocr=3 cuda=0 opencl=0"),
    ("amd", "rocr=4,5,6,7 hip=2,3", "rocr=4,5,6,7 hip=3"),
    ("amd", "rocr=GPU-aa,GPU-bb", "rocr=GPU-bb"),
    ("amd", "rocr=2 hip=0", "rocr=2 hip=0"),
    ("nvidia", "rocr=2,3 cuda=2,3 opencl=2,3", "rocr=3 cuda=3 opencl=0"),
])
def test_the_second_of_two_tasks_sees_only_its_share(tmp_path, maker, given, expected):
    shown = run(["bash", "-c", f"""
        source '{ROOT}/agent/wrapper/gpu_shares.sh'
        has_only_amd_driver() {{ [ {maker} = amd ]; }}
        record() {{ echo "$2" >"$folder/$1"; }}
        folder='{tmp_path}' seats=2
        share_gpus 1
        env"""], env={"PATH": os.environ["PATH"], **variables(given)}).stdout
    env = dict(line.split("=", 1) for line in shown.splitlines())
    assert {name: env[name] for name in NAMES.values() if name in env} == variables(expected)

    prolog = run([env["SLURM_TASK_PROLOG"]]).stdout if given != expected else ""
    in_step = dict(line.removeprefix("export ").split("=") for line in prolog.splitlines())
    assert {**variables(given), **in_step} == variables(expected)
