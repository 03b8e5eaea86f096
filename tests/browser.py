"""JupyterLab, as `opbook lab` starts it, in headless Chromium."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
PATIENCE_MS = 180_000

# Nothing here may reach past this machine: no news, no update check, no list of extensions.
_OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@contextlib.contextmanager
def served(*command, cwd=None):
    """Runs a command that starts JupyterLab, with none of the user's settings. Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--IdentityProvider.token=t",
        "--expose-app-in-browser",
    ]
    with tempfile.TemporaryDirectory() as home:
        own = {"JUPYTER_CONFIG_DIR": home, "JUPYTER_DATA_DIR": home, "IPYTHONDIR": home}
        server = subprocess.Popen([*map(str, command), *options, *_OFFLINE], env=own | os.environ, cwd=cwd)
        try:
            deadline = time.monotonic() + PATIENCE_MS / 1000
            while not _is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            server.wait(60)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def visiting(address, **options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | options)
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.goto(f"{address}/?token=t")
        page.add_style_tag(content="#react-toastify-container { display: none }")  # its offer of news covers links
        yield Lab(page)
        browser.close()


@contextlib.contextmanager
def opbook_lab(folder, **options):
    with served(sys.executable, "-m", "opgrader", "lab", folder) as address, visiting(address, **options) as lab:
        yield lab


class Lab:
    """Acts with the mouse and the keyboard. JupyterLab's own objects are used only to scroll to a cell."""

    def __init__(self, page):
        self.page = page

    @property
    def notebook(self):
        front = self.page.wait_for_function("window.jupyterapp?.shell.currentWidget?.id").json_value()
        return self.page.locator(f'[id="{front}"]')

    def follow(self, link):
        self.notebook.get_by_role("link", name=link).click()
        self.wait_for_kernel(f"{link}.ipynb")

    def wait_for_kernel(self, name):
        self.page.wait_for_function(
            """name => {
                const session = window.jupyterapp?.shell.currentWidget?.sessionContext;
                return session?.path.endsWith(name) && session.session?.kernel?.status === "idle";
            }""",
            arg=name,
        )

    def switch_to(self, name):
        self.page.locator("#jp-main-dock-panel").get_by_role("tab", name=name).click()
        self.wait_for_kernel(name)

    def cell(self, cell_id):
        index = self.page.evaluate(
            """async id => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const index = notebook.widgets.findIndex(cell => cell.model.id === id);
                await notebook.scrollToItem(index, "center");
                return index;
            }""",
            cell_id,
        )
        return self.notebook.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def run(self, cell_id, code=None):
        """Returns where the output will appear."""
        (cell := self.cell(cell_id)).locator(".cm-line").first.click()
        if code is not None:
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.insert_text(code)
        self.page.keyboard.press("ControlOrMeta+Enter")
        return cell.locator(".jp-OutputArea")

    def menu(self, *names):
        for name in names:
            labels = self.page.locator(".lm-MenuBar-itemLabel, .lm-Menu-itemLabel")
            labels.get_by_text(name, exact=True).last.click()
