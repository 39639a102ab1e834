"""The report in a browser."""

import shutil

import pytest

from omigauge.render.report import notebook_html

NO_BACKGROUND = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
# Labels that leave their figure or lie on each other, and anything wider than the window.
FAULTS = """() => {
  const faults = [];
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    if (!frame.width) continue;
    const slack = 1.5 * frame.width / svg.viewBox.baseVal.width;
    const labels = [...svg.querySelectorAll("text")].map(t => [t, t.getBoundingClientRect()]);
    labels.forEach(([text, a], i) => {
      if (a.left < frame.left - slack || a.right > frame.right + slack ||
          a.top < frame.top - slack || a.bottom > frame.bottom + slack)
        faults.push(`cut off: ${text.textContent}`);
      for (const [other, b] of labels.slice(0, i))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack)
          faults.push(`${text.textContent} lies on ${other.textContent}`);
    });
  }
  document.querySelectorAll("details").forEach(table => table.open = true);
  for (const box of [document.documentElement, ...document.querySelectorAll(".scroll")])
    if (box.scrollWidth > box.clientWidth + 1) faults.push(box.innerText.slice(0, 40));
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NO_BACKGROUND)


@pytest.fixture
def page(browser):
    page = browser.new_page()
    yield page
    page.close()


def test_a_report_loads_alone_and_cleanly_and_fits_a_desk_and_a_phone(page, reported, case):
    address, requests, errors = (reported(case) / "report.html").as_uri(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda event: errors.append(event))
    page.goto(address)
    assert (requests, errors) == ([address], [])
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS) == []


@pytest.mark.parametrize("name", ["always fails", "real data"])
def test_markup_in_an_error_or_a_feature_stays_text(page, reported, name):
    page.goto((reported(name) / "report.html").as_uri())
    assert page.locator("script").count() == 0
    assert "=1+1 <script>" in page.locator("main").text_content()


def test_a_notebook_shows_the_report_and_keeps_its_own_styles(page, made):
    page.set_content("<h1>Notebook</h1>" + notebook_html(made("no grid").results))
    assert "Integration beats" in page.frame_locator("iframe").locator("#answer").inner_text()
    assert page.locator("style").count() == 0
