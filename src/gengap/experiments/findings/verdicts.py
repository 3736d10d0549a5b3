"""The one rule by which every claim is judged."""

from dataclasses import dataclass

VERDICTS = ("reproduced", "consistent", "not tested", "inconsistent", "contradicted")
OURS = "Ours: "  # opens a statement that the papers do not make


@dataclass(frozen=True)
class Claim:
    figure: str
    statement: str
    verdict: str  # one of VERDICTS
    evidence: str
    scale: str
    ours: bool = False  # whether it is gengap's claim, and not a paper's


@dataclass(frozen=True)
class Judge:
    """A reduced scale weakens a pass as much as a failure. Runs that could not have failed say nothing."""

    figure: str
    scale: str
    full_scale: bool

    def __call__(self, statement: str, holds: object, evidence: str, could_fail: object = True) -> Claim:
        if not could_fail:
            verdict = "not tested"
        elif self.full_scale:
            verdict = "reproduced" if holds else "contradicted"
        else:
            verdict = "consistent" if holds else "inconsistent"
        return Claim(self.figure, statement, verdict, evidence, self.scale, statement.startswith(OURS))
