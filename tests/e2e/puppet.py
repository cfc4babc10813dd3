"""An agent that the test itself plays, over the real protocol."""
import datetime
import json
import time

from lab import PROTOCOL


def stamp(seconds):
    return datetime.datetime.fromtimestamp(int(seconds), datetime.timezone.utc).strftime("%FT%TZ")


def direct_run(scheduler_id, submitted, seconds, gpus=1, state="succeeded", **more):
    """It starts as it is submitted."""
    return {"id": str(scheduler_id), "name": "plain", "state": state, "elapsed_s": seconds,
            "submitted_at": stamp(submitted), "started_at": stamp(submitted),
            "ended_at": None if state == "running" else stamp(submitted + seconds),
            "resources": {"nodes": 1, "cpus": 1, "gpus": gpus}, **more}


class Puppet:
    def __init__(self, lab, cluster, owner=None, shared=False):
        self.server, self.cluster = lab.server, cluster
        invite = (owner or lab.ada).berth("agent", "add", cluster, *["--shared"] * shared).stdout
        redemption = {"code": invite.split("/")[-2], "agent": True}
        self.token = self.server.request("POST", "/v1/invites/redeem", redemption)[1]["token"]

    def post(self, route, **body):
        status, answer = self.server.request("POST", f"/v1/agent/{route}", json.dumps(body),
                                             self.token)
        assert status < 300, answer
        return answer

    def imports(self, *runs, behind_s=0, **more):
        return self.post("imports", now_ms=int((time.time() - behind_s) * 1000), runs=runs, **more)

    @property
    def sender(self):
        return {"protocol": PROTOCOL, "instance": "puppet", "host": "puppet"}

    def survey(self, free, *accounts, max_queued=6):
        """One node with eight GPUs, and an offer for each account."""
        offers = [{"name": name or "gpu", "gpu": "a100", "account": name} for name in accounts]
        node = {"offers": [offer["name"] for offer in offers], "count": 1, "gpus": 8, "cpus": 64,
                "mem_mib": 9999, "gpus_free": free, "cpus_free": 64, "mem_free_mib": 9999}
        self.post("survey", sender=self.sender, survey={
            "scheduler": "slurm", "work_dir": "/work", "serves": ["all"], "poll_s": 30,
            "max_queued": max_queued, "offers": offers, "nodes": [node], "races": True})

    def orders(self):
        page = self.post("poll", sender=self.sender, version=0)
        assert page["next"] is None
        return sorted(page["orders"], key=lambda order: (order["job_id"], order["placed_ms"]))

    def report(self, report):
        self.post("reports", now_ms=int(time.time() * 1000), reports=[report])
