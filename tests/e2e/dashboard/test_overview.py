"""The overview."""


def test_the_overview_counts_each_gpu_of_our_jobs_once(browser):
    places = [("g1", "7"), ("g1", "7"), ("g1", "8"), (None, "9")]  # the first two are one pack
    running = [{"id": number, "group": group, "scheduler_id": there, "gpus": 2, "gpu_model": "v100"}
               for number, (group, there) in enumerate(places)]
    rows = [{"model": model, "free": 1, "total": 5} for model in ("v100", "v100", "a100")]
    assert [6, [4, 2, 0]] == browser.run("""
        const { gpusHeld, oursByRow } = await import('./web/page-overview.js');
        return [gpusHeld(arguments[1]), oursByRow(...arguments)];""", rows, running)
