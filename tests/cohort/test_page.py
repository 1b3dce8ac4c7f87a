"""The report's page, in Chromium."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

from stainrs import cohort
from stainrs.cohort.page import as_html
from support.commands import put, run, small_tile, workspace  # noqa: F401

pytestmark = pytest.mark.programs

MARKUP = [
    "<img src=x onerror=document.title=1>.png",
    "<script>document.title=2<!--.png",
    "\"'><b id=x>&amp;$rows é.png",
]


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    driver = shutil.which("chromedriver")
    assert driver, "needs Chromium and its driver: see CONTRIBUTING.md"
    options = webdriver.ChromeOptions()
    options.add_argument("--headless")
    options.add_argument("--no-sandbox")  # the sandbox refuses to run as root
    options.add_argument("--window-size=1400,1000")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


class Page:
    def __init__(self, browser, path="report.html"):
        self.browser = browser
        browser.get(Path(path).absolute().as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, attribute="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e[arguments[1]])"
        return self.browser.execute_script(script, selector, attribute)

    def names(self):
        return self.each("#files .name")

    def sort_by(self, title):
        self.browser.find_element("xpath", f"//th/button[.='{title}']").click()


def test_markup_in_names_stays_text(browser):
    for seed, name in enumerate(MARKUP):
        put(f"in/<h1>{seed}/{name}", small_tile(seed))
    Path("in/<u>broken.png").write_text("no image")
    run("report in --target target.png --out report.html", status=1)
    page = Page(browser)
    assert {f"<h1>{seed}/{name}" for seed, name in enumerate(MARKUP)} <= set(page.names())
    assert any("<u>broken.png" in flags for flags in page.each("td.flags"))
    assert "<h1>0 (1)" in page.each(".plot th")
    assert browser.title == "Stain report"
    assert page.each("h1, u, #x") == ["Stain report"]
    assert len(page.each("script")) == 1
    assert page.each("img", "naturalWidth") == [96] * 2 * 7
    page.find("#search").send_keys("<B ID É")
    assert page.names() == [f"<h1>2/{MARKUP[2]}"]
    assert browser.get_log("browser") == []


def test_ten_thousand_rows_sort_filter_and_page(browser):
    model = cohort.report("in").value[0]
    densities = np.random.default_rng(0).permutation(10_000) / 1000
    findings = [
        dataclasses.replace(
            model,
            name=f"slide {number // 4}/{number}.png",
            folder=f"slide {number // 4}",
            flags=(cohort.Flag("faded", "pale"),) * (number % 1000 == 999),
            relative_density=density if number else None,
        )
        for number, density in enumerate(densities)
    ]
    names = [finding.name for finding in findings]
    by_density = [names[number] for number in np.argsort(densities) if number]
    Path("report.html").write_bytes(as_html(findings, {}, method="vahadane"))
    page = Page(browser)
    assert page.find("#count").text == "1 to 100 of 10,000"
    assert page.names()[:11] == [*names[999::1000], names[0]]
    assert len(page.each("*", "tagName")) < 20_000

    page.sort_by("Density")
    assert page.names() == by_density[::-1][:100]
    page.sort_by("Density")
    assert page.names() == by_density[:100]
    page.sort_by("File")
    page.find("#next").click()
    assert page.names() == names[100:200]

    page.find("option[value=faded]").click()
    assert page.names() == names[999::1000]
    assert not page.find("#next").is_enabled()
    page.find("#search").send_keys("/2999")
    assert page.names() == [names[2999]]
    page.find("option[value=ordinary]").click()
    assert (page.names(), page.find("#count").text) == ([], "No file matches")
    assert browser.get_log("browser") == []
