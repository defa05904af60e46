"""Opens a report in headless Chromium and says what a reader would see."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import unquote

import pytest

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
)

PROBE = """<script id="probe">
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  all("details").forEach((details) => (details.open = true));
  const root = document.documentElement;
  root.dataset.seen = encodeURIComponent(JSON.stringify({
    title: document.title,
    text: document.body.innerText,
    tags: all("body *:not(#probe)").map((element) => element.localName),
    widths: all("img").map((image) => image.naturalWidth),
    addresses: all("[src], [href]").map((element) => (element.src || element.href).slice(0, 40)),
    styles: all("style").map((style) => style.textContent).join(""),
    overflow: root.scrollWidth - root.clientWidth,
  }));
});
</script>"""


def opened(page: Path, width: int = 1280) -> dict:
    """The page is copied away from its folder first, so that it cannot lean on files there."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not installed")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        alone = Path(scratch) / "page.html"
        alone.write_bytes(page.read_bytes() + PROBE.encode())
        command = [chromium, *FLAGS, f"--user-data-dir={scratch}", f"--window-size={width},900"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        done = subprocess.run([*command, alone.as_uri()], capture_output=True, timeout=120)
    seen = re.search(rb'data-seen="([^"]*)"', done.stdout)
    assert seen, done.stderr.decode(errors="replace")[-2000:]
    return json.loads(unquote(seen[1].decode()))


def assert_sound(seen: dict, images: int) -> None:
    assert len(seen["widths"]) == images
    assert all(seen["widths"]), "an image did not decode"
    assert all(address.startswith("data:") for address in seen["addresses"])
    assert not re.search(r"url\(|@import", seen["styles"])
    assert "script" not in seen["tags"]
    assert seen["overflow"] <= 0
