"""Build the site into vignettes/_site, and fail if any page is not fit to show.

    python vignettes/build.py                      the whole site
    python vignettes/build.py tutorials/swiss.qmd  only these pages

It needs `quarto` on the PATH, and tidycv installed with its `docs` extra.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from sitetools.checks import faults
from sitetools.reference import write_reference

SOURCE = Path(__file__).resolve().parent
SITE = SOURCE / "_site"


def find_page(name: str) -> Path:
    """A page's path within vignettes/, given from there or from the working directory."""
    for path in (Path(name).resolve(), SOURCE / name):
        if path.is_file() and path.is_relative_to(SOURCE):
            return path.relative_to(SOURCE)
    sys.exit(f"There is no page {name!r}. Name one such as tutorials/swiss.qmd.")


def render(*arguments: Path) -> None:
    quarto = shutil.which("quarto")
    if quarto is None:
        sys.exit("Quarto is not on the PATH. conda-forge has it, as the package `quarto`.")
    environment = {**os.environ, "QUARTO_PYTHON": sys.executable}
    if subprocess.run([quarto, "render", *arguments], cwd=SOURCE, env=environment).returncode:
        sys.exit("Quarto failed: see its messages above.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", nargs="*", help="the pages to render (default: all)")
    names = parser.parse_args().pages
    write_reference(SOURCE / "reference")
    if names:
        pages = [find_page(name) for name in names]
        for page in pages:
            render(page)
        rendered = [SITE / page.with_suffix(".html") for page in pages]
    else:
        shutil.rmtree(SITE, ignore_errors=True)
        render()
        rendered = sorted(SITE.rglob("*.html"))
    found = faults(rendered, SITE, whole_site=not names)
    if found:
        sys.exit("\n".join(["The site has faults:", *found]))
    print(f"No faults found. Open {os.path.relpath(rendered[0] if names else SITE / 'index.html')}")


if __name__ == "__main__":
    main()
