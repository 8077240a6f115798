"""What the commands on derivations share: their options, and where the result goes."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from quatgrad.cli.common.output import print_json
from quatgrad.errors import InputError
from quatgrad.files import require_distinct, write_text

if TYPE_CHECKING:
    from quatgrad.derive.present.article import Printable


class Format(StrEnum):
    text = "text"
    latex = "latex"
    html = "html"


_BY_SUFFIX = {".tex": Format.latex, ".html": Format.html, ".htm": Format.html}
_NOT_WRITTEN = {
    ".qg": "is named like a source file; end it in .txt, .tex or .html",
    ".pdf": "cannot be written directly; write a .tex file and run pdflatex on it",
    ".docx": "cannot be written directly; end the name in .txt, .tex or .html",
}

FormatOption = Annotated[
    Format | None,
    typer.Option(
        "--format", case_sensitive=False, help="Text, unless the output ends in .tex or .html."
    ),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="PATH", help="Write to this file.")
]
TimeIndex = Annotated[
    bool, typer.Option("--time-index", help="In LaTeX and HTML, write w(n) for w.")
]
Lines = Annotated[
    str | None, typer.Option(metavar="A-B", help="Read only these lines of a .tex or .md file.")
]
Notes = Annotated[
    Path | None,
    typer.Option("--with", metavar="NOTES.qg", help="Declarations to read before the paper."),
]
Macros = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A file of macros that the paper does not input."),
]


def require_one_printout(as_json: bool, form: Format | None, output: Path | None) -> None:
    if as_json and form and not output:
        raise InputError("--json and --format both print; send the report to a file with -o")


def deliver(result: "Printable", form: Format | None, output: Path | None, source: str) -> None:
    suffix = output.suffix.lower() if output else ""
    if output:
        require_distinct(output, source)
        if suffix in _NOT_WRITTEN:
            raise InputError(f"{output} {_NOT_WRITTEN[suffix]}")
    match form or _BY_SUFFIX.get(suffix):
        case Format.latex:
            written = result.latex()
        case Format.html:
            from quatgrad.pages import article_page

            written = article_page(result.article())
            if not output:  # the page says UTF-8, which standard output may not be
                written = written.encode("ascii", "xmlcharrefreplace").decode()
        case _:
            written = str(result)
    if output:
        write_text(output, written + "\n")
    else:
        print(written)


def conclude(as_json: dict[str, Any] | None, output: Path | None) -> None:
    """Prints the JSON object if one was asked for, and otherwise where the result went."""
    if as_json is not None:
        print_json(as_json)
    elif output:
        print(f"wrote {output}")
