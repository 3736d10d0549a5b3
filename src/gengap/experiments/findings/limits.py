"""Where the statements of Ariosto et al. stop holding."""

from gengap.experiments.findings.averages import Parts, Results, over_bound, spread
from gengap.experiments.findings.bound import could_break
from gengap.experiments.findings.panels import SIZE, WIDTH
from gengap.experiments.findings.shapes import Panel, Plot
from gengap.experiments.findings.verdicts import Claim, Judge

GAP, RIDGE = "Gap / T", "Ridge λ"
NOTICEABLE = 0.1  # the change in the gap that counts as "quantitative"


def _beside_bound(title: str, results: Results, axis: str, label: str) -> Panel:
    series = [
        results.along(axis, "bound").series("2N/P", None, "line"),
        results.along(axis, "gap").series("simulated", 0),
    ]
    if results.levels("student") == ["lazy"]:
        theory = results.along(axis, lambda row: row["theory_test_error"] - row["theory_train_error"])
        series.append(theory.series("theory", 0, "line"))
    return Panel(title, label, GAP, series)


def plot(parts: Parts) -> Plot:
    printed, ridges = parts["printed"], parts["ridges"]
    errors = [
        printed.along("ridge", "train_error").series("simulated", 0),
        printed.along("ridge", "theory_train_error").series("test error / κ²", 0, "line"),
        printed.along("ridge", "printed_train_error").series("Eq. 7 as printed", 1, "dashed"),
    ]
    by_size = [
        ridges.where(size=size).along("ridge", "gap").series(f"P = {size:,}", colour, "joined")
        for colour, size in enumerate(ridges.levels("size"))
    ]
    decayed = parts["decays"].along("weight_decay", "gap").series("simulated", 0, "joined")
    panels = [
        _beside_bound("Random labels", parts["random"], "width", WIDTH),
        _beside_bound("A narrow last layer", parts["narrow"], "width", WIDTH),
        _beside_bound("Fixed features, finite N/P", parts["finite"], "size", SIZE),
        Panel("Eq. 7, at N = 200, P = 100", RIDGE, "Training error / T", errors, log_y=False),
        Panel("Lazy, N = 200", RIDGE, GAP, by_size),
        Panel("Trained, with λ = decay / 0.001", "Weight decay", GAP, [decayed], log_y=False),
    ]
    reading = (
        "Top: points above the black line break 2N/P. The first two panels train a 50-256-N-1 network on "
        "1,000 rows. Bottom: the training error as printed, and the effect of λ ≤ 0.1, read as a ridge and "
        "as Appendix B's weight decay."
    )
    return Plot("limits", "Where the mean-field bound fails", panels, 3, reading)


def _judge(results: Results, full_scale: bool = True) -> Judge:
    """A formula, or a claim of our own, has no scale that a run could fall short of."""
    epochs = f", {results.extent('epochs')} epochs" if results.rows[0]["epochs"] else ""
    return Judge("limits", f"{results.seeds} realisations, P = {results.extent('size')}{epochs}", full_scale)


def _judge_appendix(results: Results) -> Judge:
    """Appendix B speaks of the figures' runs: 50 realisations, with P well above N."""
    rows_a_unit = results.column("size") / results.column("width")
    return _judge(results, results.seeds >= 50 and rows_a_unit.min() >= 2.5)


def _bound_claim(results: Results, axis: str, setting: str) -> Claim:
    shares = results.along(axis, over_bound)
    worst = shares.y.argmax()
    return _judge(results)(
        f"Ours: Eq. 11 is no guarantee {setting}.",
        shares.y[worst] - 3 * shares.error[worst] > 1,
        f"The gap is {shares.y[worst]:.3g} times 2N/P at {'N' if axis == 'width' else 'P'} = "
        f"{shares.x[worst]:,}.",
        could_fail=could_break(results),
    )


def judge(parts: Parts) -> list[Claim]:
    printed, ridges = parts["printed"], parts["ridges"]
    simulated, ours, theirs = (
        printed.along("ridge", f"{prefix}train_error") for prefix in ("", "theory_", "printed_")
    )
    worst = abs(theirs.y - simulated.y).argmax()
    gaps = {size: ridges.where(size=size).along("ridge", "gap").y for size in ridges.levels("size")}
    factors = {size: gap.max() / gap.min() for size, gap in gaps.items()}
    decayed = parts["decays"].along("weight_decay", "gap").y
    return [
        _bound_claim(parts["random"], "width", "for a network that learns random labels"),
        _bound_claim(parts["narrow"], "width", "for a narrow last layer after a wide one"),
        _bound_claim(parts["finite"], "size", "for fixed features at a finite N/P"),
        _judge(printed)(
            "Eq. 7 gives the training error.",
            abs(theirs.y - simulated.y)[worst] < 5 * simulated.error[worst],
            f"At λ = {simulated.x[worst]:g} it gives {theirs.y[worst]:.3g}. Simulation gives "
            f"{simulated.y[worst]:.3g} ± {simulated.error[worst]:.2g}, and test error / κ² gives "
            f"{ours.y[worst]:.3g}.",
        ),
        _judge_appendix(ridges)(
            "Appendix B: λ ≤ 0.1 changes nothing, with λ as the ridge of a lazy student.",
            max(factors.values()) < 1 + NOTICEABLE,
            "The gap changes by a factor of "
            + ", ".join(f"{factor:.2f} at P = {size:,}" for size, factor in factors.items())
            + " (N = 200).",
        ),
        _judge_appendix(parts["decays"])(
            "Appendix B: λ ≤ 0.1 changes nothing, with λ as weight decay over learning rate.",
            decayed.max() < (1 + NOTICEABLE) * decayed.min(),
            f"The gap of a trained student ranges over {spread(decayed, '.1e')}.",
        ),
    ]
