"""Jobs that wait at the server, behind others that ask for the same."""
from lab import until
from puppet import Puppet


def test_alike_jobs_share_a_reason_and_all_are_placed_in_order_of_age(lab, ada):
    agent = Puppet(lab, "far")
    agent.orders()
    agent.survey(0, None)
    queued = [ada.shell("true", "--gpus", 1) for _ in range(6)]  # its max_queued
    waiting = [ada.shell("true", "--gpus", gpus) for gpus in (1, 2, 1, 1, 2, 1, 2)]
    assert all("max_queued" in job["reason"] for job in ada.json("history", "--state", "waiting")
               if job["id"] in waiting)
    assert "max_queued" in ada.berth("why", waiting[-1]).stdout

    ada.berth("cancel", waiting.pop(0))
    assert "max_queued" in until(lambda: ada.show(waiting[1])["reason"])
    ada.berth("cancel", *queued[:4])
    until(lambda: len(ada.show(waiting[3])["attempts"]))
    assert [order["job_id"] for order in agent.orders()] == queued[4:] + waiting[:4]

    # One that could never run is refused, though another like it waits.
    lab.admin.berth("credits", "budget", "--user", "ada", 0.001)
    until(lambda: ada.berth("submit", "--gpus", 1, "--", "true", status=None).returncode)
    assert "budget" in until(lambda: [reason for reason in [ada.show(waiting[4])["reason"]]
                                      if "max_queued" not in reason])[0]


def test_what_another_members_agent_has_sent_is_not_taken_for_free(lab, ada):
    grace = lab.member("grace")
    for member in ada, grace:
        agent = Puppet(lab, "far", member)
        agent.orders()
        agent.survey(8, None)
    assert "8 of 8 GPUs free" in ada.berth("submit", "--dry-run", "--gpus", 3, "--", "true").stdout
    grace.shell("true", "--gpus", 6)
    assert "2 of 8 GPUs free" in ada.berth("submit", "--dry-run", "--gpus", 3, "--", "true").stdout
