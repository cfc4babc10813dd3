"""The tests' pipeline over three clusters, with a checkpoint of 3 GB. It needs root."""
from harness import open_lab, report, timed
from lab import FIRST_PORT, slurm_lab
from pipeline import run_pipeline

if __name__ == "__main__":
    with slurm_lab(FIRST_PORT, "yen", "jeanzay", "marcc") as clusters, open_lab() as lab:
        elapsed = timed(lambda: run_pipeline(lab, list(clusters.values()), tasks=50,
                                             size=3_000_000_000, training_s=90, patience=600))
        report("the pipeline, with 90 s of training", elapsed / 1000, "s")
