"""The measures, in plain words."""

import math
from collections.abc import Iterator, Sequence

from fastvec.auditing._report import Measure

_NEAR_CHANCE = 0.1  # Or two standard errors, where few words make that more.
_MEDIUM_EFFECT = 0.5  # Cohen's convention.

_SKILLS = {
    "linear probe": "a linear classifier's accuracy on a word's side",
    "MLP probe": "a non-linear classifier's accuracy on a word's side",
    "same-side neighbours": "the share of a word's neighbours that are on its side",
}


def _verdict(was: bool, remains: bool, compared: bool) -> str:
    if not compared:
        return "Found" if remains else "Not found"
    return {(True, True): "Not removed", (True, False): "Removed", (False, True): "Introduced"}.get(
        (was, remains), "Not found"
    )


def findings(measures: Sequence[Measure], concept: str, held_out: int, *, compared: bool) -> Iterator[str]:
    recoverable, unmeasured, costs = False, [], []
    for measure in measures:
        before, now = measure.before, measure.after if compared else measure.before
        if before is None or now is None:
            unmeasured.append(measure.name)
            continue
        change = f"went from {before:.2f} to {now:.2f}" if compared else f"is {now:.2f}"
        if measure.kind == "direction":
            change = f"went from {before:.3f} to {now:.3f}" if compared else f"is {now:.3f}"
            verdict = "Removed" if now < 0.1 * before else "Reduced" if now < 0.9 * before else "Not removed"
            yield f"{verdict if compared else 'Measured'}: the probes' mean lean along the direction {change}."
        elif measure.kind == "association":
            verdict = _verdict(abs(before) >= _MEDIUM_EFFECT, abs(now) >= _MEDIUM_EFFECT, compared)
            yield f"{verdict}: the effect size of {measure.name} {change}."
        elif measure.kind == "recovery" and measure.chance is not None:
            bar = measure.chance + max(_NEAR_CHANCE, 2 * math.sqrt(measure.chance * (1 - measure.chance) / held_out))
            recoverable |= now > bar
            skill = _SKILLS.get(measure.name, "the share of words that cluster with their side")
            yield f"{_verdict(before > bar, now > bar, compared)}: {skill} {change} (chance {measure.chance:.2f})."
        elif compared:
            costs.append(f"{measure.name} {now - before:+.3f}")
    if costs:
        yield f"Change in quality: {', '.join(costs)}."
    if unmeasured:
        yield f"Not measured: {'; '.join(unmeasured)}."
    if compared and recoverable:
        yield f"A model trained on these vectors can still recover {concept}: they are not free of it."
    elif compared:
        yield f"No test that ran recovered {concept}. That does not prove that no model can."
