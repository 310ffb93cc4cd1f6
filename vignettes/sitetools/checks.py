"""Faults in rendered pages: stray output, traces of the build machine and broken links."""

import re
import sys
import tempfile
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

# A cell whose warning is the lesson says so with `#| classes: expected-warning`.
_EXPECTED = "expected-warning"
_MACHINE = (Path(__file__).resolve().parents[2], sys.prefix, Path.home(), tempfile.gettempdir())
_FOLDERS = "|".join(re.escape(str(folder)) for folder in _MACHINE if len(Path(folder).parts) > 1)
_UNWANTED = {
    "a progress bar": r"\d+/\d+ \|.*\||\d+%\|.*\||\d(it/s|s/it)\]",
    "an object's address": r"\bat 0x[0-9a-fA-F]+",
    "a path of this machine": rf"(?<![\w.])({_FOLDERS})[/\\]\S*|site-packages|ipykernel_\d+",
    "a traceback": r"Traceback \(most recent call last\)",
    "inline code that did not run": r"\{python\} \S+",
}


class Page(HTMLParser):
    """The text, anchors, links and warnings of one HTML file."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.text = ""
        self.stray = ""
        self.anchors: set[str] = set()
        self.links: set[str] = set()
        self.resources: set[str] = set()
        self._open_divs: list[list[str]] = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value for name, value in attrs if value}
        if tag == "div":
            self._open_divs.append(given.get("class", "").split())
        if "id" in given:
            self.anchors.add(given["id"])
        if target := given.get("href") or given.get("src"):
            (self.links if tag == "a" else self.resources).add(target)

    def handle_endtag(self, tag: str) -> None:
        if tag == "div":
            self._open_divs.pop()

    def handle_data(self, data: str) -> None:
        self.text += data
        classes = {name for names in self._open_divs for name in names}
        expected = _EXPECTED in classes and data.strip().startswith("TidycvWarning")
        if "cell-output-stderr" in classes and not expected:
            self.stray += data


_read = cache(Page)


def faults(paths: list[Path], site: Path, *, whole_site: bool) -> list[str]:
    """A line for each fault. Links to other pages are judged only on the `whole_site`."""
    found = [
        f"{path.relative_to(site)}: {fault}"
        for path in paths
        for fault in (*_in_text(_read(path)), *_in_links(path, site, whole_site))
    ]
    if whole_site and not any(site.glob("tutorials/*.pdf")):
        found.append("no tutorial was rendered to PDF")
    return found


def _in_text(page: Page) -> list[str]:
    found = [
        f"{kind}: {match[0]!r}"
        for kind, pattern in _UNWANTED.items()
        if (match := re.search(pattern, page.text))
    ]
    if stray := page.stray.strip():
        found.append(f"a stray warning (if meant, add `#| classes: {_EXPECTED}`): {stray[:300]!r}")
    return found


def _in_links(path: Path, site: Path, whole_site: bool) -> list[str]:
    page, found = _read(path), []
    for link in sorted(page.links | page.resources):
        url = urlsplit(link)
        if url.scheme or url.netloc:
            if url.netloc and link in page.resources:
                found.append(f"needs the network: {link}")
            continue
        base = site if url.path.startswith("/") else path.parent
        target = (base / unquote(url.path).lstrip("/")).resolve() if url.path else path
        if target != path and link in page.links and not whole_site:
            continue
        if not target.exists() or target.suffix == ".qmd":
            found.append(f"a broken link: {link}")
        elif url.fragment and unquote(url.fragment) not in _read(target).anchors:
            found.append(f"a link to a missing heading: {link}")
    return found
