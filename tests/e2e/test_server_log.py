"""What the server tells its admin when something is amiss."""
import re

from lab import until


def test_it_says_so_if_no_address_in_url_has_the_port_that_it_listens_on(bare_lab):
    server = bare_lab.open().server
    usual, port = server.argv, server.port

    def is_noted():
        server.stop()
        return f"it listens on port {port}, which --url does not name" in server.log.read_text()

    assert not is_noted()
    for url, noted in [("https://lab.invalid", True),
                       (f"https://lab.invalid:1,https://[::1]:{port}/berth", False)]:
        server.log.unlink()
        server.argv = [*usual, "--url", url]
        server.start()
        assert is_noted() == noted, url


def test_a_job_that_cannot_be_placed_is_logged_and_holds_up_no_other(lab, ada):
    agent = lab.joined_agent("desk")
    jobs = [ada.shell("true", "--time", f"{minutes}m") for minutes in (1, 2, 3, 4)]
    lab.server.sql("CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS"
                   " $$ BEGIN RAISE 'fault in job %', NEW.id; END $$;"
                   " CREATE TRIGGER fault BEFORE UPDATE ON jobs FOR EACH ROW"
                   " WHEN (NEW.id IN (2, 3)) EXECUTE FUNCTION fault()")
    agent.start()
    assert ada.finish(jobs[0])["state"] == ada.finish(jobs[3])["state"] == "succeeded"
    logged = until(lambda: re.search(r"placement: .*fault in job (.)", lab.server.log.read_text()))
    assert logged[1] == "2"
