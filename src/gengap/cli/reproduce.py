from typing import Any

import click

from gengap.cli.studies import deliver_study, study_options

FIGURES = ("fig1", "fig2", "fig3", "fig4", "fig5", "fig6", "chen", "limits")


@click.command("reproduce")
@click.argument(
    "figures", nargs=-1, required=True, metavar="FIGURE...", type=click.Choice([*FIGURES, "all"], False)
)
@click.option(
    "--preset",
    type=click.Choice(["quick", "standard", "paper"]),
    default="quick",
    help="Minutes, hours, or the exact protocol. Default: quick.",
)
@click.option(
    "--out", default="gengap-results", metavar="DIR", show_default=True, help="Running again resumes."
)
@study_options
def command(figures: tuple[str, ...], preset: str, **rest: Any) -> None:
    """Regenerate the papers' figures, and test their claims.

    FIGURE is fig1 to fig6 of Ariosto et al., limits (where their bound fails), chen (the claims of
    Chen et al.), or all.
    """
    from gengap.experiments.presets import plan

    chosen = [figure for figure in FIGURES if figure in figures or "all" in figures]
    deliver_study(plans={figure: plan(figure, preset) for figure in chosen}, preset=preset, **rest)
