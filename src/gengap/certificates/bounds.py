"""The table of bounds: what each is about, what it assumes, and the function that computes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from gengap.certificates import geometric, held_out
from gengap.certificates.claims import INDEPENDENT, Bound, Claim, Found, Kind
from gengap.certificates.evidence import Evidence

Comparands = tuple[float | None, float]  # a quantity on these rows, and for the best constant predictor


def _error(known: Evidence) -> Comparands:
    return known.test.error, known.constant_error


def _gap(known: Evidence) -> Comparands:
    return None if known.gap is None else abs(known.gap), known.constant_error


def _rate(known: Evidence) -> Comparands:
    labelled = known.subject.classes and known.test.y is not None
    return float(known.mistakes.mean()) if labelled else None, known.constant_rate


@dataclass(frozen=True)
class Recipe:
    compute: Callable[[Evidence], Found]
    method: str
    kind: Kind = "deterministic"
    quantity: str = "test error"
    comparands: Callable[[Evidence], Comparands] = _error
    assumes: str = "Nothing: it is about these rows only."
    premise: str = ""  # besides what the rows' own bound assumes

    def bound(self, known: Evidence) -> Bound:
        measured, trivial = self.comparands(known)
        level = known.premises.level
        blank = Bound(None, self.kind, self.quantity, self.assumes, measured=measured, method=self.method)
        claim = Claim(self.quantity, lambda _: self.compute(known), trivial, self.comparands is _rate)
        bound = claim.bound(level, replace(blank, level=level) if self.kind == "probabilistic" else blank)
        return replace(bound, assumes=bound.assumes + self.premise)


_on_gap = partial(Recipe, quantity="absolute gap", comparands=_gap)
_on_rate = partial(
    Recipe, kind="probabilistic", quantity="future error rate", comparands=_rate, assumes=INDEPENDENT
)
_CHAMFER = "Chen et al., Eq. 1.19"
_DIAMETER = "Chen et al., Eq. 1.17"
RECIPES = {
    "held_out_error_rate": _on_rate(held_out.error_rate, "Clopper–Pearson"),
    "disagreement": _on_rate(held_out.disagreement, "disagreement with a stand-in"),
    "drift_error_rate": _on_rate(
        held_out.drift_error_rate, "margins and Clopper–Pearson", quantity="future error rate after drift"
    ),
    "held_out_loss": Recipe(
        held_out.loss,
        "empirical Bernstein",
        "probabilistic",
        "future test error",
        assumes=INDEPENDENT,
        premise=" No loss can exceed its range.",
    ),
    "pointwise": Recipe(geometric.pointwise, "the Lipschitz constant, row by row"),
    "chamfer": Recipe(geometric.chamfer, _CHAMFER),
    "chamfer_recentred": Recipe(partial(geometric.chamfer, recentred=True), _CHAMFER),
    "diameter": _on_gap(geometric.diameter, _DIAMETER),
    "diameter_recentred": _on_gap(partial(geometric.diameter, recentred=True), _DIAMETER),
    "unlabelled": Recipe(
        geometric.unlabelled,
        "the Lipschitz constants of the model and the labels",
        assumes="Labels are a noiseless function of the inputs, with the stated Lipschitz constant.",
    ),
    "drift": Recipe(
        geometric.drift,
        "the Lipschitz constant",
        quantity="test error after drift",
        assumes="No input moves by more than the stated distance, and no label changes.",
    ),
    "vc": _on_gap(
        geometric.vc,
        "Chen et al., Eq. 2.1",
        "heuristic",
        assumes="One distribution for both sets. Its constants are unknown: it is an order of magnitude.",
    ),
}
