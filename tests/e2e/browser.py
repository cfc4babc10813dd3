"""Real Chromium, which can reach one lab's server and nothing else."""
import base64
import csv
import hashlib
import io
import shutil
import ssl
import subprocess

from selenium import webdriver
from selenium.common.exceptions import (ElementClickInterceptedException,
                                        StaleElementReferenceException)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from lab import free_port, until

OPTIONS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
           "--no-first-run", "--no-proxy-server", "--disable-background-networking",
           "--disable-component-update", "--disable-sync", "--disable-domain-reliability",
           "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def key_digest(server):
    """The browser accepts this key alone, as after a click through its warning."""
    pem = ssl.get_server_certificate(("127.0.0.1", server.port))
    key = subprocess.check_output(["openssl", "x509", "-pubkey", "-noout"], input=pem, text=True)
    der = base64.b64decode("".join(key.splitlines()[1:-1]))
    return base64.b64encode(hashlib.sha256(der).digest()).decode()


class Browser:
    def __init__(self, lab):
        self.url, self.downloads = f"https://127.0.0.1:{lab.server.port}/", lab.dir / "downloads"
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for option in (*OPTIONS, f"--user-data-dir={lab.dir}/chromium",
                       f"--ignore-certificate-errors-spki-list={key_digest(lab.server)}"):
            options.add_argument(option)
        options.add_experimental_option("prefs", {
            "download.default_directory": str(self.downloads),
            "profile.default_content_setting_values.automatic_downloads": 1})
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        service = Service(shutil.which("chromedriver"), free_port(),
                          env=dict(lab.env, HOME=str(lab.dir)))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.resize(1280, 900)

    def close(self):
        self.driver.quit()

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def run(self, script, *arguments):
        """The body of an async function."""
        return self.driver.execute_script(f"return (async () => {{ {script} }})()", *arguments)

    def load(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)

    def visit(self, address):
        """Returns once the last page is gone."""
        self.run("history.pushState(null, '', '#' + arguments[0]);"
                 "dispatchEvent(new Event('hashchange'))", address)

    def sign_in(self, member, *options):
        self.load(member.berth("web", "--print", *options).stdout.strip())
        self.sees(member.name, "#account")

    @property
    def address(self):
        return self.run("return location.hash.slice(1)")

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".filter(each => each.checkVisibility()).map(each => each.innerText)",
                        selector)

    def sees(self, text, selector="main"):
        """Returns the whole text of the first such element that has TEXT."""
        def found():
            return next((each for each in self.texts(selector) if text in each), None)
        try:
            return until(found)
        except AssertionError:
            raise AssertionError(f"no {text!r} in {selector}: {self.texts('body')}") from None

    def find(self, selector):
        return until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def click(self, text, selector="a, button"):
        def clicked():
            try:
                for element in self.run("return [...document.querySelectorAll(arguments[0])]"
                                        ".filter(each => each.innerText === arguments[1])",
                                        selector, text):
                    element.click()
                    return True
            except (ElementClickInterceptedException, StaleElementReferenceException):
                return False  # a dialog is still closing, or the page has just been refreshed
        until(clicked, f"{text!r} to click")

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def downloaded(self, name):
        path = self.downloads / name
        until(lambda: path.exists() and path.stat().st_size, f"the download of {name}")
        data = path.read_bytes()
        path.unlink()
        return data

    def errors(self):
        """Of scripts, and breaches of the content security policy; not refused requests."""
        return [each["message"] for each in self.driver.get_log("browser")
                if each["source"] != "network"]


def plotted(browser):
    """The values of each line, once there is ink on the canvas."""
    return until(lambda: browser.run("""
        const canvas = document.querySelector('.card:not([hidden]) canvas');
        const chart = window.Chart?.getChart(canvas);
        if (chart?.width && chart.ctx.getImageData(0, 0, chart.width, 200).data.some(Boolean))
            return Object.fromEntries(
                chart.data.datasets.map(line => [line.label, line.data.map(point => point.y)]));
        """), "the plot")


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
