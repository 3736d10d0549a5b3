"""From finished runs to the plots and verdicts of each figure."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gengap.experiments.findings import chen, convolutional, grid, lazy, limits, trained
from gengap.experiments.findings.averages import Parts, Results
from gengap.experiments.findings.shapes import Plot
from gengap.experiments.findings.verdicts import Claim
from gengap.experiments.presets import Plan, runs_of
from gengap.experiments.runs import Outcome, Run

_FIGURES: dict[str, tuple[Callable[[Parts], Plot], Callable[[Parts], list[Claim]]]] = {
    "fig1": (lazy.plot_fig1, lazy.judge_fig1),
    "fig2": (trained.plot_fig2, trained.judge_fig2),
    "fig3": (convolutional.plot, convolutional.judge),
    "fig4": (trained.plot_fig4, trained.judge_fig4),
    "fig5": (lazy.plot_fig5, lazy.judge_fig5),
    "fig6": (lazy.plot_fig6, lazy.judge_fig6),
    "chen": (chen.plot, chen.judge),
    "limits": (limits.plot, limits.judge),
    "sweep": (lambda parts: grid.plot(parts["runs"]), lambda _: []),
}


def find(figure: str, plan: Plan, outcomes: Mapping[Run, Outcome]) -> tuple[Plot | None, list[Claim]]:
    """What finished is plotted. Claims are judged only if every point of the grid has a realisation."""
    plot, judge = _FIGURES[figure]
    parts = {name: Results.of(runs, outcomes) for name, runs in plan.items()}
    runs = runs_of(plan)
    empty = {replace(run, seed=0) for run in runs} - {
        replace(run, seed=0) for run in runs if not outcomes[run].failure
    }
    drawn = plot(parts) if any(part.rows for part in parts.values()) else None
    if empty and figure != "sweep":
        reason = f"Every run failed at {len(empty):,} point(s) of the grid."
        return drawn, [Claim(figure, "Every claim of this figure.", "not tested", reason, "Incomplete")]
    return drawn, judge(parts)
