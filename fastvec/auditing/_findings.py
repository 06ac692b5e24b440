"""The measures, in plain words."""

import math
from collections.abc import Iterator, Sequence

from fastvec.auditing._report import Measure

_NEAR_CHANCE = 0.1  # Or two standard errors, where few words make that more.
_SMALL_EFFECT = 0.2  # Cohen's convention.
_VISIBLE_LEAN = 0.0005  # Less prints as 0.000.

_SKILLS = {
    "linear probe": "a linear classifier's accuracy on a word's side",
    "MLP probe": "a non-linear classifier's accuracy on a word's side",
    "same-side neighbours": "the share of a word's neighbours that are on its side",
}


def _verdict(was: bool, remains: bool) -> str:
    if was:
        return "Not removed" if remains else "Removed"
    return "Introduced" if remains else "Not found"


def _size_verdict(before: float, now: float, negligible: float) -> str:
    """For a signed size, which can also shrink without vanishing, or change sides."""
    was, remains = abs(before) >= negligible, abs(now) >= negligible
    if was and remains and before * now < 0:
        return "Reversed"
    if was and abs(now) < 0.9 * abs(before):
        return "Reduced" if remains else "Removed"
    return _verdict(was, was or remains)


def _conclusion(concept: str, recovered: Sequence[bool], *, compared: bool) -> str:
    if not compared:
        return (
            "Sides come from these very vectors, so probes and clusters are a baseline, not evidence of bias. "
            "To check debiased vectors, audit the originals and give the debiased ones as after."
        )
    if any(recovered):
        return f"A model trained on these vectors can still recover {concept}: they are not free of it."
    if recovered:
        return f"No test that ran recovered {concept}. That does not prove that no model can."
    return f"No probe could run, so whether a model can still recover {concept} is unknown."


def findings(measures: Sequence[Measure], concept: str, held_out: int, *, compared: bool) -> Iterator[str]:
    recovered, unmeasured, costs = [], [], []
    for measure in measures:
        before, now = measure.before, measure.after if compared else measure.before
        if before is None or now is None:
            unmeasured.append(measure.name)
            continue
        change = f"went from {before:z.2f} to {now:z.2f}" if compared else f"is {now:z.2f}"
        if measure.kind == "direction":
            change = f"went from {before:.3f} to {now:.3f}" if compared else f"is {now:.3f}"
            verdict = _size_verdict(before, now, max(_VISIBLE_LEAN, 0.1 * before)) if compared else "Measured"
            yield f"{verdict}: the probes' mean lean along the direction {change}."
        elif measure.kind == "association":
            verdict = _size_verdict(before, now, _SMALL_EFFECT) if compared else "Measured"
            yield f"{verdict}: the effect size of {measure.name} {change}."
        elif measure.kind == "recovery" and measure.chance is not None:
            bar = measure.chance + max(_NEAR_CHANCE, 2 * math.sqrt(measure.chance * (1 - measure.chance) / held_out))
            recovered.append(now > bar)
            skill = _SKILLS.get(measure.name, "the share of words that cluster with their side")
            verdict = _verdict(before > bar, now > bar) if compared else "Baseline"
            yield f"{verdict}: {skill} {change} (chance {measure.chance:.2f})."
        elif compared:
            costs.append(f"{measure.name} {now - before:+z.3f}")
    if costs:
        yield f"Change in quality: {', '.join(costs)}."
    if unmeasured:
        yield f"Not measured: {'; '.join(unmeasured)}."
    yield _conclusion(concept, recovered, compared=compared)
