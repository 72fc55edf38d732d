"""Give MkDocs the pages that are not in docs/, and make the repository's links work in the site.

mkdocs.yml names this file as a hook. The added pages are the README and its neighbours, the Python
reference, the public headers, and each source file that a page links to.
"""

import ast
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
PACKAGE = ROOT / "python/pixlane"
HEADERS = ROOT / "include/pixlane"

# Each page of the Python reference has a title, and the modules whose public names it shows.
PYTHON_PAGES = {
    "pipeline": ("Pipeline and Batch", ["_pipeline", "_batch", "_targets", "_step"]),
    "loader": ("Loader", ["_loader", "_loader_stats"]),
    "jobs": ("Jobs", ["_jobs"]),
    "files": ("Files", ["_files"]),
    "operators": ("Steps and functions", ["_operators", "_scan", "_halftone_quality"]),
    "compare": ("Comparing with stock code", ["_compare"]),
    "paths": ("Shortest paths", ["_paths", "_mesh"]),
    "devices": ("Devices and threads", ["_devices", "_core", "_kernel", "_runtime"]),
    "errors": ("Errors", ["_errors"]),
    "torch": ("pixlane.torch", ["torch"]),
    "huggingface": ("pixlane.huggingface", ["huggingface"]),
    "ray": ("pixlane.ray", ["ray"]),
    "sklearn": ("pixlane.sklearn", ["sklearn"]),
}
# A link to a file of the repository, such as a module, leads to its page in the site.
PLACES = {
    ROOT / "README.md": "index.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
    PACKAGE: "python/index.md",
    HEADERS: "cpp/index.md",
    **{
        PACKAGE / f"{module}.py": f"python/{page}.md"
        for page, (_, modules) in PYTHON_PAGES.items()
        for module in modules
    },
    **{
        header: f"cpp/{header.relative_to(HEADERS).with_suffix('.md')}"
        for header in HEADERS.rglob("*.h")
    },
}
LANGUAGES = {".cl": "c", ".cpp": "cpp", ".h": "cpp", ".json": "json", ".py": "python"}
# Code is matched too, so that nothing in it is taken for a link.
LINK = re.compile(r"```.*?```|`[^`\n]*`|\]\((?!\w+:)(?P<path>[^)#\s]+)", re.DOTALL)

HEADERS_INTRODUCTION = """\
# C++ and C headers

The comments in the public headers are the reference for C++ and C. A C++ program includes
[`pixlane/pixlane.h`](pixlane.md), and a C program includes [`pixlane/c.h`](c.md).
[Installing](../installing.md#c) shows how to link a program, and says which names are stable.

| Header | What it declares |
|---|---|
"""


def _exports(module: str) -> list[str]:
    """Return the list that a module assigns to `__all__`, or an empty one."""
    for node in ast.parse((PACKAGE / f"{module}.py").read_text()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return list(ast.literal_eval(node.value))
    return []


def public_names() -> dict[str, list[str]]:
    """Return the full names of the public classes and functions, by their module."""
    names = {
        file.stem: [f"pixlane.{file.stem}.{name}" for name in _exports(file.stem)]
        for file in PACKAGE.glob("[!_]*.py")
    }
    for node in ast.parse((PACKAGE / "__init__.py").read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            imported = [alias.name for alias in node.names]
            imported = _exports(node.module) if imported == ["*"] else imported
            names[node.module] = [f"pixlane.{name}" for name in imported]
    return names


def python_reference() -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each page of the Python reference."""
    names = public_names()
    index = (
        "# Python reference\n\n::: pixlane\n    options: {members: false, show_root_heading: false}"
        "\n\n| Page | Names |\n|---|---|\n"
    )
    for page, (title, modules) in PYTHON_PAGES.items():
        shown = [name for module in modules for name in names.pop(module)]
        yield f"python/{page}.md", f"# {title}\n\n" + "".join(f"::: {name}\n\n" for name in shown)
        links = ", ".join(f"[`{name.rpartition('.')[2]}`][{name}]" for name in shown)
        index += f"| [{title}]({page}.md) | {links} |\n"
    if names:
        raise PluginError(f"PYTHON_PAGES in tools/site_pages.py has no page for {sorted(names)}")
    yield "python/index.md", index


def _headers() -> list[Path]:
    return sorted(HEADERS.rglob("*.h"), key=lambda header: (header.parent, header.name))


def header_reference() -> Iterator[tuple[str, str]]:
    """Yield a page for each public header, and an index with each header's first sentence."""
    index = HEADERS_INTRODUCTION
    for header in _headers():
        name = header.relative_to(HEADERS)
        comment = header.read_text().partition("\n#")[0]
        words = " ".join(line.strip("/* ") for line in comment.splitlines())
        summary = words.partition(". ")[0].rstrip(".")
        index += f"| [`{name}`]({name.with_suffix('.md')}) | {summary} |\n"
        yield PLACES[header], _listing(header, f"pixlane/{name}")
    yield PLACES[HEADERS], index


def _listing(source: Path, title: str) -> str:
    """Return a page that shows a file, or links to the files of a folder."""
    if source.is_dir():
        entries = sorted(entry.name for entry in source.iterdir() if entry.name[0] not in "._")
        return f"# {title}\n\n" + "".join(f"- [`{entry}`]({entry})\n" for entry in entries)
    language = LANGUAGES.get(source.suffix, "text")
    return f"# {title}\n\n``````{language}\n{source.read_text()}``````\n"


def _place_of(source: Path) -> str:
    """Return where a file of the repository is in the site."""
    if source.is_relative_to(DOCS):
        return source.relative_to(DOCS).as_posix()
    # MkDocs leaves out folders whose names start with a dot.
    name = source.relative_to(ROOT).as_posix().lstrip(".").removesuffix(".md")
    return PLACES.get(source, f"source/{name}.md")


def _relinked(text: str, folder: Path, place: str, linked: list[Path]) -> str:
    """Turn links that start from `folder` into links from `place`, and note their targets."""

    def relink(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        target = (folder / match["path"]).resolve()
        if not target.exists() or not target.is_relative_to(ROOT):
            return match[0]  # MkDocs reports the broken link.
        linked.append(target)
        return "](" + posixpath.relpath(_place_of(target), posixpath.dirname(place) or ".")

    return LINK.sub(relink, text)


def on_config(config: MkDocsConfig) -> None:
    """Put the generated references at the start of the navigation's section "Reference"."""
    (section,) = (entry["Reference"] for entry in config.nav or [] if "Reference" in entry)
    section[:0] = [
        {"Python": [f"python/{page}.md" for page in ("index", *PYTHON_PAGES)]},
        {"C++ and C": [PLACES[source] for source in (HEADERS, *_headers())]},
    ]


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the references, and every file outside docs/ that can be reached by links."""
    linked = [ROOT / "README.md"]
    for page in DOCS.rglob("*.md"):
        _relinked(page.read_text(), page.parent, _place_of(page), linked)
    pages = dict([*python_reference(), *header_reference()])
    while linked:
        source = linked.pop()
        place = _place_of(source)
        if source.is_relative_to(DOCS) or place in pages:
            continue
        title = source.relative_to(ROOT).as_posix()
        text = source.read_text() if source.suffix == ".md" else _listing(source, title)
        pages[place] = _relinked(text, source if source.is_dir() else source.parent, place, linked)
    for place, text in pages.items():
        files.append(File.generated(config, place, content=text))


def on_page_markdown(markdown: str, page: Page, **_others: object) -> str:
    """Mend the links of a page in docs/. The added pages have been mended already."""
    if page.file.generated_by:
        return markdown
    return _relinked(markdown, (DOCS / page.file.src_uri).parent, page.file.src_uri, [])
