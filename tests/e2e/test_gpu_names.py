"""What people have written for a GPU keeps its meaning when Berth comes to know that GPU better."""
from test_lines import directives, offer, script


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
