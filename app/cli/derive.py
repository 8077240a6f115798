"""`quatgrad derive`."""

from typing import Annotated

import typer

from quatgrad.cli.common.documents import (
    FormatOption,
    Output,
    TimeIndex,
    conclude,
    deliver,
    require_one_printout,
)
from quatgrad.cli.common.options import FilterName, Json
from quatgrad.errors import InputError

EXAMPLES = """Examples:

quatgrad derive qlms

quatgrad derive qlms --components

quatgrad derive q-lmf --format latex --time-index

quatgrad derive my-filter.qg -o steps.html
"""


def command(
    name: FilterName,
    components: Annotated[
        bool,
        typer.Option("--components", help="Show SymPy's derivation from the real components."),
    ] = False,
    taps: Annotated[
        int | None, typer.Option("--taps", help="For --components: the length, from 1 to 4.")
    ] = None,
    time_index: TimeIndex = False,
    form: FormatOption = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Show the proved steps from a filter's cost to its update."""
    require_one_printout(as_json, form, output)
    if components:
        from quatgrad.derive.present.componentwise import component_steps

        article = component_steps(name, taps)
    elif taps is not None:
        raise InputError("the steps hold for every length; --taps is only for --components")
    else:
        from quatgrad.derive.present.workings import steps

        article = steps(name, time_index=time_index)
    if output or not as_json:
        deliver(article, form, output, name)
    conclude({"text": str(article), "latex": article.latex()} if as_json else None, output)
