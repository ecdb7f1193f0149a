"""Headless Chromium, which can reach nothing but loopback. It needs the `browser` packages of tools/packages.txt."""

import importlib
import os
import shutil
from typing import Any

from fleet import FleetTest

# By name, so that mypy says the same whether or not Selenium is installed.
webdriver = importlib.import_module("selenium.webdriver")
Service = importlib.import_module("selenium.webdriver.chrome.service").Service


def open_browser(test: FleetTest, size: str) -> Any:
    """It is closed after the test."""
    options = webdriver.ChromeOptions()
    for flag in ["--headless=new", f"--window-size={size}", "--disable-dev-shm-usage", "--no-proxy-server",
                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 f"--user-data-dir={test.root}/chromium", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    test.addCleanup(browser.quit)
    return browser
