"""Every link, anchor and picture in the manual resolves, and so does each mention of a page in the code."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
SOURCES = ("app", "core", "examples", "installer", "resources", "tests", "ui")


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def links_of(page):
    """Pairs of a file and an anchor in it."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    maxDiff = None
    linked = {file for page in PAGES for file, _ in links_of(page)}

    def test_links_resolve(self):
        broken = [
            f"{page.name}: {file.name}#{anchor}"
            for page in PAGES
            for file, anchor in links_of(page)
            if not file.exists() or (anchor and anchor not in anchors_of(file))
        ]
        self.assertEqual(broken, [])

    def test_every_page_and_picture_is_linked(self):
        self.assertEqual({file for file in ROOT.glob("docs/**/*") if file.is_file()} - self.linked, set())

    def test_the_pictures_are_those_that_run_screenshots_makes(self):
        made = re.findall(r'"([\w-]+\.png)"', (ROOT / "tests/screenshots/screenshots.cpp").read_text(encoding="utf-8"))
        made.append("notebook.png")  # a browser's picture of the example notebook
        self.assertEqual(set(made), {file.name for file in self.linked if file.suffix == ".png"})

    def test_the_code_names_pages_that_exist(self):
        files = [file for name in SOURCES for file in (ROOT / name).rglob("*") if file.suffix in (".cpp", ".h", ".py")]
        missing = [
            f"{file.name}: {page}"
            for file in files
            for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text(encoding="utf-8"))
            if not (ROOT / page).exists()
        ]
        self.assertEqual(missing, [])


if __name__ == "__main__":
    unittest.main()
