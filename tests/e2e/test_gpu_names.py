"""Berth learns what a site's GPUs are, and what people have called them keeps its meaning."""
from lab import until
from test_lines import directives, offer, script

# The site calls them p100.
NVIDIA_SMI = """case $1 in
-L) printf 'GPU %s: Tesla V100-PCIE-32GB (UUID: GPU-%s)\\n' 0 a 1 b ;;
*pci.bus_id*) echo '0, GPU-a, 00000000:3B:00.0, 32510'; echo '1, GPU-b, 00000000:5E:00.0, 32510'
esac"""


def test_the_first_job_teaches_an_offers_true_model_and_memory(lab, ada, marcc):
    agent = lab.joined_agent(marcc)
    agent.shim("nvidia-smi", NVIDIA_SMI)
    agent.start()
    needs_32g = ["--gpus", 1, "--gpu", "v100", "--gpu-mem", "32G", "--", "printenv",
                 "SLURMD_NODENAME"]
    assert "has p100, not v100" in ada.refused("submit", *needs_32g)

    job = script(ada, "#SBATCH --gres=gpu:p100:1",
                 "until [ -e $BERTH_JOB_DIR/devices.0 ]; do sleep 0.1; done")
    ada.berth("run", job)
    until(lambda: ada.berth("submit", "--dry-run", *needs_32g, status=None).returncode == 0,
          "the offer to be corrected")
    assert ada.berth("run", *needs_32g).stdout == "gpu073\n"
    ada.berth("run", job)


def test_a_script_gets_the_gres_type_that_it_names_whatever_that_has_proved_to_be(lab, ada):
    offer(lab, "cut", gres="a100-40", gpu="a100-3g", gpu_mem_gb=39)
    job = script(ada, "#SBATCH --gres=gpu:a100-40:1")
    assert "--gres=gpu:a100-40:1" in directives(ada, job)
    assert "not a100" in ada.refused("submit", "--gpu", "a100", "--gpus", 1, "--", "true")
    assert "not 80G" in ada.refused("submit", script(ada, "#SBATCH --gres=gpu:a100-40:1 -C gpu80"))


def test_a_rate_from_before_the_catalogue_had_its_model_still_counts(lab, ada):
    offer(lab, "old", gpu="titanrtx")
    for model, price in ("a100", 2), ("titanrtx", 7), ("v100", 3), ("t4", 5):
        lab.admin.berth("credits", "rate", "old", "--gpu", model, "--gpu-hour", price)
    lab.server.sql("UPDATE rates SET gpu = 'titan_rtx' WHERE gpu = 'titanrtx';"
                   "UPDATE rates SET gpu = 'v100l' WHERE gpu = 't4'")
    lab.server.stop()
    lab.server.start()
    assert {rate["gpu"]: rate["gpu_hour"] for rate in ada.json("credits rate")} == \
        {"a100": 2, "titanrtx": 7, "v100": 3, "v100l": 5}
