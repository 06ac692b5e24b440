import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

import fastvec
from fastvec import OptionError, bias, debias
from fastvec.auditing import Measure
from fastvec.auditing._findings import findings
from fastvec.auditing._probes import linear_probe

pytestmark = pytest.mark.filterwarnings("ignore::fastvec.MissingWordsWarning")


@pytest.mark.parametrize("method", [debias.hard, debias.inlp, debias.leace])
def test_the_audit_shows_what_each_method_leaves(news, real_data, method):
    report = fastvec.audit(news, after=method(news), sets=[real_data("eval/simlex999.txt")])
    linear, clusters, quality = report["linear probe"], report["2-means"], report.measures[-1]
    assert len(report.held_out_words) == 1500
    assert linear.before > 0.99 and clusters.before > 0.95
    if method is debias.hard:
        assert linear.after > 0.85 and clusters.after > 0.75 and report["DirectBias"].after < 1e-6
    else:
        assert linear.after <= 0.58 and clusters.after <= 0.60
    assert report["MLP probe"].after > 0.85
    assert quality.before == approx(0.444, abs=1e-3) and quality.after >= 0.44
    assert "Not removed: a non-linear classifier" in str(report)


@pytest.mark.parametrize(("eraser", "mlp"), [(None, 0.95), (debias.INLP(), 0.95), (debias.LEACE(), 0.98)])
def test_an_mlp_trained_on_the_fitted_words_still_reads_the_rest(news, published, eraser, mlp):
    rows = news.normalized().matrix
    order = np.argsort(rows @ bias.direction(news, ("she", "he")))
    if eraser is None:
        rows = debias.hard(news, published).normalized().matrix
    train, test, known, asked = train_test_split(
        rows[np.r_[order[:2500], order[-2500:]]], np.repeat([0, 1], 2500), test_size=0.3, random_state=0
    )
    if eraser is not None:
        train, test = eraser.fit_transform(train, known), eraser.transform(test)
    linear = LinearSVC().fit(train, known).score(test, asked)
    assert linear == approx(0.93, abs=0.02) if eraser is None else linear <= 0.58
    network = MLPClassifier(learning_rate_init=0.01, tol=1e-3, random_state=0)
    assert network.fit(train, known).score(test, asked) == approx(mlp, abs=0.04)  # The spread over splits and seeds.


@pytest.mark.parametrize("name", ["race", "religion", "age"])
def test_built_in_concepts_are_found_and_erased(news, name):
    report = fastvec.audit(news, name, debias.leace(news, name, per_side=500), per_side=500)
    probe = report["linear probe"]
    assert probe.chance == 1 / len(report.labels)
    assert probe.before > 0.9 and probe.after < probe.before - 0.25
    assert report["simlex999"].before is None and "not measured" in str(report)


def test_fitted_words_are_never_probed(toy, concept, tmp_path):
    eraser = debias.fit(toy, debias.LEACE(), concept)
    debias.apply(toy, eraser, fitted_words=toy.words[:100]).save(tmp_path / "v.safetensors")
    held_out = fastvec.audit(toy, concept, fastvec.load(tmp_path / "v.safetensors")).held_out_words
    assert held_out and not set(held_out) & {*eraser.fitted_words_, *toy.words[:100]}
    report = fastvec.audit(toy, concept, debias.apply(toy, eraser, fitted_words=toy.words))
    assert report["linear probe"].after is None


def test_a_probe_on_fitted_rows_is_no_measurement():
    rows, sides = np.random.default_rng(0).normal(size=(300, 100)), np.arange(300) % 2
    assert linear_probe(debias.LEACE().fit_transform(rows, sides), sides, 0).value is None
    assert linear_probe(rows * 0, sides, 0).value is None


def test_before_and_after_need_the_same_words_in_any_order(toy, concept):
    report = fastvec.audit(toy, concept, toy.select(toy.words[::-1]))
    assert {measure.before == measure.after for measure in report.measures} == {True}
    with pytest.raises(OptionError, match="only before has 'she'"):
        fastvec.audit(toy, concept, toy.select(toy.words[1:]))
    with pytest.raises(OptionError, match="no word of probes"):
        fastvec.audit(toy, replace(concept, probes=["absent"]))


@pytest.mark.parametrize(
    ("kind", "before", "after", "verdict"),
    [
        ("association", 1.5, 0.1, "Removed"),
        ("association", 1.03, 0.49, "Reduced"),
        ("association", 0.21, 0.199, "Not removed"),
        ("association", 1.35, -0.65, "Reversed"),
        ("association", 0.1, -0.9, "Introduced"),
        ("direction", 0.09, 0.001, "Removed"),
        ("direction", 0.09, 0.03, "Reduced"),
        ("direction", 0.0, 0.0, "Not found"),
    ],
)
def test_findings_claim_no_more_than_the_change(kind, before, after, verdict):
    assert next(findings([Measure(kind, "m", before, after=after)], "c", 0, compared=True)).startswith(f"{verdict}:")


def test_an_audit_in_which_no_probe_ran_clears_nothing(toy, concept):
    report = fastvec.audit(toy, concept, debias.hard(toy, concept), per_side=10)
    assert report.findings[-1].endswith("is unknown.")
    with pytest.raises(KeyError, match="'linear probe'"):
        report["linear"]


def test_random_vectors_are_not_found_biased(toy, concept):
    report = fastvec.audit(fastvec.Vectors(toy.words, np.random.default_rng(1).normal(size=(len(toy), 12))), concept)
    assert report["linear probe"].before > 0.9
    assert sum(finding.startswith("Baseline") for finding in report.findings) == 4


def test_rounding_and_single_targets_are_no_measurements(toy, concept):
    test = bias.WeatTest(name="t", x=["w1", "absent"], y=["w2"], a=["she"], b=["he"])
    report = fastvec.audit(debias.hard(toy, concept), replace(concept, weat=[test]))
    assert report.extremes == () and report["WEAT t"].before is None


def test_the_commands_debias_audit_and_plot(toy, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.save("v.txt")
    assert cli("debias", "v.txt", "-o", "d.txt", "--method", "leace").code == 0
    (tmp_path / "c.toml").write_text('groups = [["she", "he"], ["woman", "man"]]\nprobes = ["w1", "absent"]')
    result = cli("audit", "v.txt", "--after", "d.txt", "--concept", "c.toml", "--json")
    probe = next(row for row in json.loads(result.out)["measures"] if row["name"] == "linear probe")
    assert probe["before"] == 1 and probe["after"] < 0.75
    assert cli("plot", "v.txt", "she", "he", "$x$", "-o", "p.png").code == 0
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    refused = cli("debias", "v.txt", "-o", "d.txt", "--method", "soft")
    assert refused.code == 1 and "'leace'" in refused.err
