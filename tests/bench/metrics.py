"""A scrape of /metrics with a million jobs, beside one with none."""
import functools

from harness import Connection, medians, open_lab, report, timed


def main() -> None:
    with open_lab() as large, open_lab() as empty:
        for _ in range(10):
            large.server.sql(
                "INSERT INTO jobs (user_id, name, tags, resources, clusters, state, cluster,"
                " ended_at) SELECT 1, 'job', '[]', '{}', '[]', 'succeeded', 'desk', now()"
                " FROM generate_series(1, 100000)")
        large.server.sql("VACUUM ANALYZE")
        scrapes = []
        for lab in large, empty:
            lab.agent("desk")
            lab.admin.berth("credits", "grant", "desk", 100)
            scraper = Connection(lab, token=lab.admin.berth("metrics", "token").stdout.strip())
            scrapes.append(functools.partial(timed, functools.partial(scraper.ask, "/metrics")))
        many, none = medians(31, *scrapes)
        report("/metrics, 1,000,000 jobs | none", many, "ms", none)


if __name__ == "__main__":
    main()
