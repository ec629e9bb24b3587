"""`satchel serve` and Chromium."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
expect.set_options(timeout=120_000)


class Server:
    def __init__(self, command=("satchel",)):
        self.command, self.port = command, 0

    def __enter__(self):
        """After the first start, it takes the same port again."""
        words = [*self.command, "serve", "--port", str(self.port)]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        self.link = self.process.stdout.readline().strip()
        self.url = self.link.partition("/?")[0]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()


@contextmanager
def chromium(home):
    with sync_playwright() as playwright:
        env = {"HOME": str(home), "PATH": os.defpath}
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--no-proxy-server"], env=env)


@contextmanager
def opened(browser, link):
    """A page in a profile of its own. No script of it may fail, and nothing may be loaded from elsewhere."""
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        faults = []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        page = context.new_page()
        page.goto(link)
        yield page
        assert faults == []


def look(page, folder, name):
    """Keep screenshots, narrow and wide, dark and light. Nothing may spill over the side."""
    for width, scheme in ((390, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.screenshot(path=folder / f"{name}-{scheme}.png")
