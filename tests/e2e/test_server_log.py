"""What the server tells its admin when something is amiss."""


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
