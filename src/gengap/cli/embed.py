from typing import Any

import click

from gengap.cli import options
from gengap.cli.output import check_output


@click.command("embed")
@click.argument("inputs")
@click.option("--model", required=True, metavar="MODEL", help=options.MODEL_HELP)
@click.option("--out", required=True, metavar="FILE.npz", help="Where to save the features, with any labels.")
@options.labels
@options.running
@options.workers
@options.reading
def command(
    inputs: str,
    model: str,
    out: str,
    labels: str | None,
    workers: int | None,
    scheduler: str | None,
    **rest: Any,
) -> None:
    """Save a model's features for reuse.

    INPUTS is a folder of images, a table, or arrays. If the run is interrupted, the same command resumes it.
    """
    from gengap.cli.progress import showing_progress
    from gengap.runner.pool import optional_pool

    check_output(out, "out")
    with showing_progress(), optional_pool(workers, scheduler) as pool:
        from gengap.intake.embed import extract  # it takes seconds to load
        from gengap.report.wording import printable

        data, notes = extract(model, options.paired(inputs, labels), out, rest, pool)  # type: ignore[arg-type]
    with_labels = (
        "with their labels" if data.labels is not None and out.endswith(".npz") else "without labels"
    )
    click.echo(
        printable(f"Saved {len(data):,} rows of {data.inputs.width:,} features to {out}, {with_labels}.")
    )
    for note in notes:
        click.echo(printable(f"Note: {note}"), err=True)
