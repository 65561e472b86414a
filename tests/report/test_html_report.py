"""The HTML report in headless Chromium, offline."""

import shlex
import shutil
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import kg
from tests.support.environment import require_tool
from tests.support.graphs import BETWEEN, make_edge_table, make_mixed_layers, make_power_law_edges
from tests.support.studies import make_study

pytestmark = pytest.mark.browser
INJECTION_STRINGS = ["</script><img/src=x/onerror=alert(1)>", "=cmd|'/C'!A0", "$\\frac{$", "_{{7*7}}"]


@pytest.fixture(scope="module")
def browser():
    require_tool(chromium := shutil.which("chromium") or shutil.which("google-chrome"), "needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-component-update"]
        )


@pytest.fixture
def open_page(browser):
    """Opens a file. The teardown checks that there were no other requests, console messages, errors or dialogs."""
    context, problems = browser.new_context(offline=True), []

    def open_file(path):
        page, url = context.new_page(), Path(path).absolute().as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda payload: problems.append(str(payload)))
        page.on(
            "request",
            lambda request: request.url.startswith((url, "data:", "blob:")) or problems.append(request.url),
        )
        page.goto(url)
        return page

    yield open_file
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def mixed_store(tmp_path_factory):
    graph = kg.open(path := tmp_path_factory.mktemp("mixed") / "kgrank.db")
    for name, rows in make_mixed_layers().items():
        graph.load(rows, layer=name, between=BETWEEN.get(name))
    return path


@pytest.fixture
def mixed_graph(mixed_store):
    shutil.copy(mixed_store, "kgrank.db")
    return kg.open()


def read_column(page, node_type, number):
    return page.locator(f"#table-{node_type} tbody td:nth-of-type({number})").all_inner_texts()


def test_selection_sorting_and_search_with_25000_rows(open_page):
    graph = kg.open()
    graph.load(
        pd.concat(
            [make_power_law_edges(25_000, 60_000), make_edge_table(*(f"G{n} G{n + 1}" for n in range(25_000)))]
        ).fillna(1),
        layer="ppi",
    )
    graph.load(make_edge_table("G5 OMIM:125310", "G6 HP:0001297"), layer="links", between=("gene", "phenotype"))
    ranking = graph.rank(["g5", "G700"], permutations=100)
    page = open_page(graph.report())
    assert read_column(page, "gene", 2) == ranking["id"][:20].tolist()
    page.locator("#network-plot [id^=label-]", has_text=ranking["id"][3]).first.click()
    assert page.inner_text("#explanation h3") == ranking["id"][3]
    assert graph.explain(ranking["id"][3]).verdicts[ranking["id"][3]] in page.inner_text("#explanation")
    assert page.locator("#network-plot .highlighted").count()
    assert page.locator("#network-plot .selected").count() == 1
    page.click("#table-gene th:has-text('neighbours') button")
    assert read_column(page, "gene", 2)[0] == "G0"
    page.fill("#table-gene input", "g2499")
    assert set(read_column(page, "gene", 2)) == {"G2499", *(f"G2499{n}" for n in range(10))}
    page.fill("#table-gene input", "")
    page.click("#table-gene button:has-text('Next')")
    assert page.inner_text("#table-gene .pager span") == "21–40 of 24,999"
    links = [link.get_attribute("href") for link in page.locator("#table-phenotype a").all()]
    assert links == ["https://omim.org/entry/125310", "https://hpo.jax.org/browse/term/HP:0001297"]
    assert "genenames.org" in page.locator("#table-gene a").first.get_attribute("href")
    assert "g5\tG5\tG5\tgene" in page.inner_text("section:has(h2:text('Seeds')):not(:has(figure))")


def test_names_are_escaped_in_html_and_csv(open_page, write):
    graph = kg.open()
    graph.load(pd.DataFrame({"from": "A", "to": INJECTION_STRINGS}), layer=INJECTION_STRINGS[0])
    graph.rank(["A"], name=INJECTION_STRINGS[0])
    page = open_page(
        graph.report(gene_sets=write("a.gmt", "\t".join([INJECTION_STRINGS[0], "na", *INJECTION_STRINGS])))
    )
    assert set(read_column(page, "gene", 2)) == set(INJECTION_STRINGS)
    assert not page.locator("img").count()
    with page.expect_download() as download:
        page.click("#table-gene button:has-text('CSV of all')")
    assert set(pd.read_csv(download.value.path())["id"]) == {
        INJECTION_STRINGS[0],
        "'" + INJECTION_STRINGS[1],
        *INJECTION_STRINGS[2:],
    }


@pytest.mark.parametrize("method", ["rwr-mh", "rwrh", "n2v", "diamond", "idlp", "learned"])
def test_command_in_the_methods_section_reproduces_the_run(open_page, mixed_graph, kgrank, method):
    options = (
        {"delta": 0.2, "layer_weight": {"ppi": 2}, "lambda_": {"gene:phenotype": 0.3}} if method == "rwr-mh" else {}
    )
    ranking = mixed_graph.rank(["G3", "G9", "P1"], method=method, permutations=30, rng=3, **options)
    assert kgrank("report").code == 0
    assert kgrank(*shlex.split(open_page("report.html").inner_text("#command"))[1:]).code == 0
    assert len(mixed_graph.runs()) == 2
    assert mixed_graph.ranking().equals(ranking)


def test_evaluation_report_from_files_matches_the_direct_report(open_page, mixed_graph, kgrank, write):
    kgrank("rank", "G3")
    sets = write("a.gmt", "S1\tna\tG1\tG2\tG4\nS2\tna\tG30\tG20\tG21\n")
    links = kgrank(
        *shlex.split("evaluate links --method rwr-mh,rwr --sweep restart=0.3,0.7 --out cases.csv --report direct.html")
    )
    kgrank("evaluate", "bias", "--permutations", 10, "--out", "bias.parquet")
    for extension in ("svg", "png"):
        arguments = shlex.split(
            f"--evaluation cases.csv --evaluation bias.parquet --plots plots --plot-format {extension}"
        )
        assert kgrank("report", *arguments, "--gene-sets", sets).code == 0
        assert {path.stem for path in Path("plots").glob(f"*.{extension}")} == {
            "comparison",
            "cdf",
            "sweep",
            "bias",
            "enrichment",
        }
    saved, direct = open_page("report.html"), open_page("direct.html")
    assert saved.locator("figure svg").count() == 5
    assert "random walk with restart on the multiplex" in saved.inner_text(".methods")
    assert saved.inner_text("table") == direct.inner_text("table")
    assert saved.inner_text(".lead") in links.err
    outcome = kgrank("report", "--evaluation", sets)
    assert outcome.code != 0
    assert "`kgrank evaluate`" in outcome.err


def is_in_viewport(page, selector):
    box, size = page.locator(selector).bounding_box(), page.viewport_size
    return box and box["y"] >= 0 and box["y"] + box["height"] <= size["height"] and box["x"] < size["width"]


def test_tab_order_covers_all_controls_with_the_search_input_early(open_page, mixed_graph):
    mixed_graph.rank(["G3", "G9", "P1"])
    page, focused = open_page(mixed_graph.report()), []
    controls = page.locator("a:visible, button:enabled:visible, input, summary, [tabindex='0']")
    controls.evaluate_all("(elements) => elements.forEach((element, number) => element.dataset.number = number)")
    focus = "((element) => [element.dataset.number, element.tagName, getComputedStyle(element).outlineStyle])(document.activeElement)"
    for _ in range(controls.count() + 10):
        page.keyboard.press("Tab")
        focused.append(page.evaluate(focus))
    assert [tag for _, tag, _ in focused].index("INPUT") < 8
    assert {int(number) for number, _, outline in focused if number and outline == "solid"} == set(
        range(controls.count())
    )
    page.evaluate("window.cancelled = 0; addEventListener('keydown', (event) => cancelled += event.defaultPrevented)")
    page.locator("#network-plot [role=button]").last.press("Enter")
    page.keyboard.press("Control+f")
    assert page.evaluate("cancelled") == 1
    assert page.inner_text("#explanation h3") == page.locator("#network-plot [role=button] title").last.text_content()


@pytest.mark.parametrize("width", [360, 1280])
def test_layout_has_no_overlap_or_overflow_and_selection_scrolls_into_view(open_page, long_name_graph, width):
    page = open_page(long_name_graph.report())
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("#network-plot svg").bounding_box()["height"] < 1100
    labels = page.locator("#network-plot [id^=label-]")
    boxes = labels.evaluate_all("(elements) => elements.map((element) => element.getBoundingClientRect().toJSON())")
    assert min(box["height"] for box in boxes) >= 10
    for a, b in combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    texts = labels.evaluate_all(
        "(elements) => elements.map((element) => [...element.querySelectorAll('text')].map((t) => t.textContent))"
    )
    assert len({*map(tuple, texts)}) == len(texts)
    for control in (page.locator(".top-node").last, labels.last, page.locator(".explain button").last):
        control.click()
        assert is_in_viewport(page, "#explanation h3")
        assert page.inner_text("#explanation h3") in page.inner_text("#explanation p")
        page.keyboard.press("Escape")


@pytest.fixture
def long_name_graph():
    graph = kg.open()
    diseases = [
        f"Leukoencephalopathy with small vessel disease of type {n} and with or without cysts" for n in range(6)
    ]
    graph.load(make_power_law_edges(80, 240), layer="ppi")
    graph.load(
        pd.DataFrame({"from": "G7", "to": [*diseases, "OMIM:125310"]}), layer="links", between=("gene", "phenotype")
    )
    graph.rank([f"G{n}" for n in range(7, 16)] + ["OMIM:125310"])
    return graph


def test_summary_seed_search_and_methods_section(open_page, long_name_graph):
    page, ranking = open_page(long_name_graph.report()), long_name_graph.ranking()
    assert is_in_viewport(page, "#summary")
    assert ranking.run.coherence.format_summary() in page.inner_text("#summary")
    assert page.locator(".top-node").all_inner_texts() == ranking["id"][:5].tolist()
    assert "Cerebral arteriopathy" in page.inner_text("section:has(h2:text-is('Seeds'))")
    assert page.inner_text("#table-phenotype h3").lower() == "diseases"
    assert all(text in page.inner_text("#methods") for text in ("λ = 0.5", "η = 0.5", "Valdeolivas"))
    page.click("#explanation summary")
    assert page.locator("#explanation details .bar:visible").count() == 5
    page.fill("#table-gene input", "g7")
    assert (read_column(page, "gene", 1)[0], read_column(page, "gene", 2)[0]) == ("seed", "G7")
    assert "that match “g7”" in page.inner_text("#table-gene .pager span")
    page.locator("#table-gene .explain button").first.click()
    assert "G7 is a seed of this run" in page.inner_text("#explanation")
    with page.expect_download() as download:
        page.click("#table-gene button:has-text('CSV of all')")
    assert len(pd.read_csv(download.value.path())) == ranking.select_reached()["type"].eq("gene").sum()


def test_loci_report_plots_each_locus_and_fits_a_narrow_viewport(open_page):
    (graph := kg.open()).load(make_power_law_edges(300, 900), layer="ppi")
    graph.loci(make_study())
    page = open_page(graph.report())
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".top-node").first.click()
    assert page.locator(".locus svg").count() == 12
    assert "at the locus" in page.inner_text("#explanation")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
