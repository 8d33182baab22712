"""The system's Chromium, with no network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DRAWN = "#plot .xtick text"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*_QUIET, "--disable-sync"])
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, **options):
    """The page of a file. It must raise no error, open no dialog, and ask for nothing else."""
    context = browser.new_context(**{"offline": True, "viewport": {"width": 1400, "height": 1000}} | options)
    page, faults, address = context.new_page(), [], path.resolve().as_uri()
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith((address, "data:", "blob:")) or faults.append(r.url))
    try:
        page.goto(address)
        yield page
    finally:
        context.close()
    assert not faults, faults
