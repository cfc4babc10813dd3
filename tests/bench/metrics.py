"""How long a scrape of /metrics takes, with no jobs and with a million."""
import statistics
import time

from lab import Lab, scratch_folder


def median_ms(server, path, token):
    connection, times = server.connect(), []
    for _ in range(30):
        started = time.monotonic()
        connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
        reply = connection.getresponse()
        assert reply.read() and reply.status == 200
        times.append(time.monotonic() - started)
    return 1000 * statistics.median(times)


def main():
    with scratch_folder() as folder:
        lab = Lab(folder)
        try:
            lab.open().agent("desk")
            lab.admin.berth("credits", "grant", "desk", 100)
            token = lab.admin.berth("metrics", "token").stdout.strip()
            print(f"/metrics with no jobs: {median_ms(lab.server, '/metrics', token):.1f} ms")
            for _ in range(10):
                lab.server.sql(
                    "INSERT INTO jobs (user_id, name, tags, resources, clusters, state, cluster,"
                    " ended_at) SELECT 1, 'job', '[]', '{}', '[]', 'succeeded', 'desk', now()"
                    " FROM generate_series(1, 100000)")
            lab.server.sql("VACUUM ANALYZE")
            print(f"/metrics with a million: {median_ms(lab.server, '/metrics', token):.1f} ms")
        finally:
            lab.close()


if __name__ == "__main__":
    main()
