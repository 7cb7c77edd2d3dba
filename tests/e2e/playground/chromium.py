"""Finds or installs Chromium, and starts it."""

import os
import shutil

from tests.e2e.clients.tools import run

# Without these, Chromium calls its maker's hosts.
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def launch(playwright, *flags):
    return playwright.chromium.launch(executable_path=_program(), args=[*_QUIET, *flags])


def _program():
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    assert os.geteuid() == 0 and shutil.which("apt-get"), "Install Chromium, or name it in CHROMIUM."
    apt = ("apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120")
    run(*apt, "update")
    run(
        *apt,
        "install",
        "-y",
        "--no-install-recommends",
        "chromium",
        env={"DEBIAN_FRONTEND": "noninteractive"},
    )
    return shutil.which("chromium")
