"""`quatgrad analyse`."""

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
from quatgrad.files import require_distinct, write_text

EXAMPLES = """Examples:

quatgrad analyse qlms

quatgrad analyse my-filter.qg -o analysis.tex --time-index

quatgrad analyse lmf -o steps.qg
"""


def command(
    name: FilterName,
    time_index: TimeIndex = False,
    form: FormatOption = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Write a filter's convergence analysis. With -o NAME.qg, its exact steps as claims."""
    from quatgrad.derive.present.analysis import analyse

    require_one_printout(as_json, form, output)
    claims = output if output and output.suffix.lower() == ".qg" else None
    if claims and form:
        raise InputError(f"{claims} gets the claims, which have no --format")
    if output:
        require_distinct(output, name)
    analysis = analyse(name, time_index=time_index)
    if claims:
        write_text(claims, analysis.qg())
    elif output or not as_json:
        deliver(analysis, form, output, name)
    conclude(analysis.as_json() if as_json else None, output)
