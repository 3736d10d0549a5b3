from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver
from gengap.errors import InputError, listing

NOT_PASSED = 1


@click.command("audit")
@click.argument("predictions")
@click.option("--target", multiple=True, metavar="COLUMN", help="The true labels. Default: found by name.")
@click.option(
    "--predicted",
    multiple=True,
    metavar="COLUMN",
    help="Classes, probabilities or numbers. Repeat it for several. Default: found by name.",
)
@click.option(
    "--against",
    multiple=True,
    metavar="COLUMN",
    help="Another model's predictions, or the file that has them.",
)
@click.option(
    "--row-scores",
    multiple=True,
    metavar="COLUMN",
    help="Each row's own mark or loss, in place of predictions.",
)
@click.option(
    "--key", multiple=True, metavar="COLUMN", help="Pairs the two files' rows. Default: found by values."
)
@click.option("--by", multiple=True, metavar="COLUMN", help="Score each of its slices. May be repeated.")
@click.option("--groups", multiple=True, metavar="COLUMN", help="Rows with equal values belong together.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Read nothing into it. May be repeated.")
@click.option("--sample-weight", metavar="COLUMN", help="Weights for the scores.")
@click.option("--positive", metavar="CLASS", help="The class of one column of probabilities, and of F1.")
@click.option("--threshold", type=float, help="The least probability at which that class is chosen.")
@click.option("--check", is_flag=True, help="Exit 1 unless it meets --target-score and beats --against.")
@options.auditing
@options.task
@options.output
@options.dialect
def command(predictions: str, against: tuple[str, ...], check: bool, **rest: Any) -> None:
    """Score, bound and compare models from their predictions.

    PREDICTIONS is a table with one row a held-out sample: its true label, and what the model answered.
    """
    if check and not against and rest["target_score"] is None:
        raise click.UsageError("--check needs something to check: give --target-score or --against.")
    other = against[0] if len(against) == 1 else against
    rest |= {name: rest[name] or None for name in ("predicted", "row_scores")}

    def audited() -> gengap.Audit:
        result = gengap.audit(predictions, against=other, **rest)
        if check and result.ranking and not (rest["predicted"] or rest["row_scores"]):
            models = listing(one.model for one in result.ranking)
            raise InputError(f"{models} are several models. Name the one to check with --predicted.")
        return result

    result = deliver(audited)
    if check:
        click.echo("The check passed." if result.passed else "The check failed.", err=True)
        click.get_current_context().exit(0 if result.passed else NOT_PASSED)
