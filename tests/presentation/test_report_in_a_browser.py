"""The report in Chromium, at the widths of a desktop and of a phone."""

import shutil

import pytest

import exactmdp as em

playwright = pytest.importorskip("playwright.sync_api")
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
REPAIR = "examples/repair.yaml --discount 9/10 --free p_e,p_c"


@pytest.fixture(params=[1280, 390])
def opened(request, command, tmp_path):
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER)
        page, errors = browser.new_page(viewport={"width": request.param, "height": 800}), []
        page.on("pageerror", lambda error: errors.append(error))

        def open_report(options):
            command("report", options, "-o", path := tmp_path / "report.html")
            page.goto(path.as_uri())
            return page

        yield open_report
        browser.close()
    assert errors == []


def column(page, place):
    return page.locator(f"#slider-output td:nth-child({place})").all_inner_texts()


def test_the_controls_the_map_and_the_table_agree(opened):
    page = opened(REPAIR)
    usual = ["500/23 ≈ 21.7391", "408/23 ≈ 17.7391", "220/23 ≈ 9.56522"]
    field, slider = page.get_by_label("p_e ="), page.get_by_role("slider", name="p_e")
    assert (field.input_value(), slider.get_attribute("aria-valuetext")) == ("1/6", "1/6")
    assert column(page, 3) == usual
    for key, end in ("Home", "1/1000"), ("End", "999/1000"):
        slider.press(key)
        assert (field.input_value(), len(column(page, 3))) == (end, 3)
    field.fill("one")
    assert "Give p_e a number" in page.inner_text("#slider-output")

    figure = page.locator("#explorer figure")
    box, (left, bottom, width, height) = (
        figure.bounding_box(),
        map(float, figure.get_attribute("data-frame").split()),
    )
    x, y = box["width"] * (left + width / 4), box["height"] * (1 - bottom - 0.9 * height)
    figure.click(position={"x": x, "y": y})
    box, dot = figure.bounding_box(), page.locator("#marker").bounding_box()
    assert dot["x"] + dot["width"] / 2 - box["x"] == pytest.approx(x, abs=2)
    assert dot["y"] + dot["height"] / 2 - box["y"] == pytest.approx(y, abs=2)

    for _ in range(2):
        point = {name: page.get_by_label(f"{name} =").input_value() for name in ("p_c", "p_e")}
        exact = em.solve(em.load("examples/repair.yaml", values=point), em.Discounted("9/10"))
        assert column(page, 2) == list(exact.policy.values())
        shown = [cell.split()[-1] for cell in column(page, 3)]
        assert shown == [f"{float(value):.6g}" for value in exact.values.values()]
        page.goto("about:blank")
        page.go_back()


def test_a_field_tells_the_sides_of_an_irrational_breakpoint_apart(opened):
    page = opened("examples/repair.yaml --discount 9/10 --free p_e")
    (point,) = em.solve(
        em.load("examples/repair.yaml", free=["p_e"]), em.Discounted("9/10")
    ).breakpoints
    below = int(point * 10**30)
    for digits, action in (below, "repair"), (below + 1, "wait"):
        page.get_by_label("p_e =").fill(f"0.{digits}")
        assert column(page, 2)[-1] == action


@pytest.mark.parametrize("options", [REPAIR, "examples/world_4x3.yaml --total"])
def test_nothing_is_cut_off(opened, options):
    page = opened(options)
    wide = "[...document.querySelectorAll('html, p, h3, table, td')]"
    wide += ".filter(x => x.scrollWidth > x.clientWidth + 2)"
    assert page.evaluate(f"{wide}.map(x => x.textContent.slice(0, 60))") == []
    assert page.locator(".graph img").evaluate("x => x.width === x.naturalWidth")


def test_later_decisions_and_a_given_policy_are_shown(opened):
    page = opened("examples/repair.yaml --horizon 12 --discount 1 --free p_c")
    assert "; then wait for" in column(page, 2)[-1]
    page = opened("examples/repair.yaml --discount gamma --policy uniform")
    assert column(page, 2)[-1] == "wait (1/2), repair (1/2)"


def test_a_grid_follows_the_controls(opened):
    page = opened("examples/world_4x3.yaml --total --free r")
    arrows = page.locator(".arrows span")
    assert "".join(arrows.all_inner_texts()[-4:]) == "↑←←←"
    page.get_by_label("r =").fill("-2")
    assert "".join(arrows.all_inner_texts()[-4:]) == "→→→↑"


def test_a_boundary_gives_limits_and_every_piece_is_in_reach(opened, tmp_path):
    (path := tmp_path / "m.yaml").write_text(
        "{discount: 0.9, parameters: {x: 1, y: 2}, states: "
        "{s: {a: {reward: x, to: s}, b: {reward: y, to: t}}, t: {a: {to: s}}}}"
    )
    page = opened(f"{path} --average --free x,y")
    assert "lies on a boundary" in page.inner_text("#slider-output")
    assert column(page, 3) == ["1", "1"]
    page = opened(f"{path} --discount g --free x --set y=10")
    assert page.get_by_label("g =").input_value() == "9/10"
    assert column(page, 2)[0] == "b"
    page.get_by_role("slider", name="x").press("End")
    assert column(page, 2)[0] == "a"
