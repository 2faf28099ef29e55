"""MkDocs hooks that lay the site out as the repository is, so that one link serves both.

They also check that the reference shows the public surface, and nothing else.
"""

import logging
import re
from pathlib import Path

from mkdocs.structure.files import File, Files
from nbconvert import MarkdownExporter

ROOT = Path(__file__).parents[2]
SURFACE = ROOT / "tests" / "public_surface.txt"
log = logging.getLogger("mkdocs.hooks")  # the build is strict, so a warning fails it


def on_files(files, config):
    def where_it_is(path):
        name = Path(path).relative_to(ROOT).as_posix()
        return File(name, str(ROOT), config.site_dir, config.use_directory_urls)

    manual = [file for file in files if file.src_dir == config.docs_dir]
    theme = [file for file in files if file not in manual]
    paths = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.*")]
    paths += [file.abs_src_path for file in manual if file.inclusion.is_included()]
    return Files([*theme, *map(where_it_is, paths), *notebook_files(config)])


def notebook_files(config):
    """A page for each notebook, from its saved outputs, and the page's figures."""
    exporter = MarkdownExporter()
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        text, resources = exporter.from_filename(str(path), {"unique_key": path.stem})
        text = text.replace('<table border="1" class="dataframe">', "<table>")  # the theme's style
        for name, content in {f"{path.stem}.md": text, **resources["outputs"]}.items():
            yield File.generated(config, f"notebooks/{name}", content=content)


def on_page_markdown(markdown, **_):
    """Point each link to a notebook at its page."""
    return re.sub(r"(\]\([\w./-]+)\.ipynb\b", r"\1.md", markdown)


def on_post_build(config):
    pages = Path(config.site_dir).glob("docs/api/*.html")
    html = "".join(page.read_text("utf-8") for page in pages)
    shown = set(re.findall(r' id="(jaxbandit[\w.]*)"', html))
    public = set(re.findall(r"(?m)^jaxbandit[\w.]*", SURFACE.read_text("utf-8")))
    private = set(re.findall(r"jaxbandit[\w.]*\._(?!_)[\w.]+", html))
    if missing := public - shown:
        log.warning("The reference lacks %s", ", ".join(sorted(missing)))
    if leaked := (shown - public) | private:
        log.warning("The reference shows %s, not in %s", ", ".join(sorted(leaked)), SURFACE.name)
