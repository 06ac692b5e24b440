import re
import subprocess
from itertools import combinations

import pytest

import fastvec
from fastvec import bias, debias, plot


@pytest.fixture
def browse(program, tmp_path):
    """The body of a local page once its scripts have run."""

    def run(url):
        options = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
        page = subprocess.run([program("chromium"), *options, url], capture_output=True, check=True, timeout=120)
        return page.stdout.decode().rpartition("<body")[2]

    return run


@pytest.mark.parametrize("method", ["tsne", "pca"])
@pytest.mark.parametrize("count", [1, 4, 40])
def test_every_word_gets_a_plain_label_that_overlaps_no_other(toy, method, count):
    figure = plot.tsne(toy, toy.words[:count], method=method)
    figure.draw_without_rendering()
    labels = figure.axes[0].texts
    assert [label.get_text() for label in labels] == toy.words[:count]
    assert not any(label.get_parse_math() for label in labels)
    boxes = [super(type(label), label).get_window_extent() for label in labels]  # Without the leader lines.
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_bars_are_the_projections_and_arrows_join_the_pairs(toy):
    g = bias.direction(toy, ("she", "he"))
    axes = plot.projections(toy, ["he", "$x$", "she"], g).axes[0]
    drawn = [(tick.get_text(), bar.get_width()) for tick, bar in zip(axes.get_yticklabels(), axes.patches, strict=True)]
    assert drawn == bias.project(toy, ["he", "$x$", "she"], g)
    texts = plot.analogies(toy, [("she", "he"), ("woman", "man")]).axes[0].texts
    places = {text.get_text(): tuple(text.xy) for text in texts}
    assert (tuple(texts[0].xyann), tuple(texts[0].xy)) == (places["she"], places["he"])


def test_a_notebook_can_draw_a_figure_without_pyplot(toy):
    assert plot.tsne(toy, ["she", "he"])._repr_png_().startswith(b"\x89PNG")


def test_the_map_searches_and_keeps_words_as_text(toy, tmp_path, browse):
    plot.html_map(toy, tmp_path / "map.html", toy.words[:100], method="pca")
    body = browse((tmp_path / "map.html").as_uri() + "#search=%3C")
    assert "2 of 100 words match" in body
    assert set(re.findall(r">([^<>]+)</text>", body)) >= {"&lt;script&gt;", "&lt;b&gt;&amp;amp;"}


def test_the_report_page_is_offline_and_draws_before_and_after(toy, concept, tmp_path, browse):
    report = fastvec.audit(toy, concept, debias.hard(toy, concept))
    report.save(tmp_path / "report.html")
    assert not re.search("http|src=|<script", (tmp_path / "report.html").read_text(encoding="utf-8"))
    body = browse((tmp_path / "report.html").as_uri())
    assert body.count("<circle") == 2 * len(report.held_out_words) > 0
    assert "<td>&lt;script&gt;</td>" in body and "MLP probe" in body
