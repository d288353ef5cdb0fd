"""A MkDocs hook that adds files from outside docs/, so that links to them work in the site too."""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
LANGUAGES = {".py": "python", ".cpp": "cpp", ".c": "c"}


def outsiders() -> dict[Path, str]:
    """Where each goes in the site."""
    places = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
    places[ROOT / "LICENSE"] = "LICENSE.txt"
    places |= {path: f"results/{path.name}" for path in ROOT.glob("bench/results/*")}
    examples = (path for path in ROOT.glob("examples/*") if path.suffix in LANGUAGES)
    return places | {path: f"examples/{path.name}.md" for path in examples}


def on_files(files: Any, config: Any) -> None:
    for path, place in outsiders().items():
        text = path.read_text()
        if language := LANGUAGES.get(path.suffix):
            text = f"# {path.name}\n\n```{language}\n{text}```\n"
        files.append(File.generated(config, place, content=text))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri.startswith("cpp/"):
        # MkDoxy garbles the values of constants and fields.
        return re.sub(r" = `[^`]*`(?=<br>)", "", markdown)
    places, here = outsiders(), DOCS / page.file.src_uri
    source = next((path for path, place in places.items() if DOCS / place == here), here)

    def relink(link: re.Match[str]) -> str:
        target = (source.parent / link[1]).resolve()
        if not target.is_file():
            return link[0]
        return "](" + os.path.relpath(DOCS / places.get(target, target), here.parent)

    return re.sub(r"\]\(([\w./-]+)(?=[#)])", relink, markdown)
