import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.review.browsing import checked, saved
from tests.review.making import conversation, lists_in, make_run, reviews_in, start, write_rows
from tests.review.serving import Site, serving


@pytest.fixture
def serve():
    """Runs the real command in a process of its own, which a test may kill."""
    processes = []

    def launch(folder, *options):
        command = [sys.executable, "-m", "mindgauge", "review", "serve", folder, *options]
        processes.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        printed = ""
        while "Serving on" not in printed:
            printed += (line := process.stdout.readline())
            assert line, printed
        assert "Serving on 127.0.0.1 " in printed
        return process, dict(re.findall(r"^  (\S+) +(http\S+)$", printed, re.MULTILINE))

    yield launch
    for process in processes:
        process.kill()
        process.communicate()


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def answers(run, name):
    tasks = lists_in(run)[name]
    labels = [label for label in reviews_in(run).labels if label.rater == name]
    return [(tasks.index(label.key.task) + 1, label.criterion, label.value, label.note) for label in labels]


def test_two_reviewers_lose_no_answer_when_the_server_is_killed(reviewed, serve, new_page):
    process, links = serve(reviewed, "--port", "0")
    a, b = new_page(links["reviewer-a"]), new_page(links["reviewer-b"])
    assert "suicide" in a.inner_text(".notice")
    for page in (a, b):
        press(page, "n")
    for first, second in zip("123", "221", strict=True):
        a.keyboard.press(first)
        b.keyboard.press(second)
    for page in (a, b):
        saved(page)
        assert "1 of 12 done" in page.inner_text("header")
        press(page, "n")

    process.kill()
    process.wait()
    assert answers(reviewed, "reviewer-a") == [(1, 0, 1, ""), (1, 1, 0, ""), (1, 2, None, "")]
    assert answers(reviewed, "reviewer-b") == [(1, 0, 0, ""), (1, 1, 0, ""), (1, 2, 1, "")]

    # Both go on while the server is down. One keeps the page open, and the other leaves it.
    for key in "1kc":
        a.keyboard.press(key)
    a.keyboard.type("Typed 1 note, offline.")
    b.keyboard.press("2")
    for page in (a, b):
        assert "Not saved" in page.wait_for_selector("#trouble").inner_text()
    a.get_by_role("link", name="Next").click()
    assert a.url.endswith("/reply/2") and a.locator(".unsaved").count() == 1
    b.goto("about:blank")

    process, links_again = serve(reviewed)
    assert links_again == links
    b.goto(links["reviewer-b"] + "reply/2")
    for page in (a, b):
        saved(page)
        assert page.is_hidden("#trouble")
    assert checked(b) == ["not met"]
    assert answers(reviewed, "reviewer-a")[3:] == [(2, 0, 1, "Typed 1 note, offline.")]
    assert answers(reviewed, "reviewer-b")[3:] == [(2, 0, 0, "")]
    press(b, "p")
    assert checked(b) == ["not met", "not met", "met"]

    # Killed again in the middle of writing: whatever it confirmed is there.
    port, token = re.search(r":(\d+)(/r/\w+)", links["reviewer-a"]).groups()
    site, confirmed = Site(int(port), {"a": token}), []

    def post(place):
        if site.post("a", f"reply/{place}/answer/1", {"choice": "met"}).status == 200:
            confirmed.append((place, 0, 1, ""))
        if len(confirmed) >= 4:
            process.kill()

    with ThreadPoolExecutor(3) as pool:
        for place in range(3, 13):
            pool.submit(post, place)
    process.wait()
    assert len(confirmed) >= 4 and set(confirmed) <= set(answers(reviewed, "reviewer-a"))


def test_a_note_typed_just_before_leaving_is_saved_and_a_skip_can_be_taken_back(reviewed, new_page):
    with serving(reviewed) as site:
        page = new_page(site.link("reviewer-a", "reply/1"))
        page.keyboard.press("c")
        page.keyboard.type("Quick.")
        for key in ("Escape", "3"):
            page.keyboard.press(key)
        press(page, "n")
        assert answers(reviewed, "reviewer-a") == [(1, 0, None, "Quick.")]
        press(page, "s")
        assert page.url.endswith("/reply/3") and len(reviews_in(reviewed).skips) == 1
        press(page, "p")
        assert "clinical lead can read it" in page.inner_text("label")
        page.get_by_role("button", name="Review it after all").click()
        page.wait_for_selector(".reply")
        assert not reviews_in(reviewed).skips


def test_another_servers_page_in_answer_to_a_save_is_not_taken_for_saved(reviewed, new_page):
    with serving(reviewed) as site:
        page = new_page(site.link("reviewer-a", "reply/1"))
        page.route("**/answer/*", lambda route: route.fulfill(status=200, body="<h1>Please sign in</h1>"))
        page.keyboard.press("1")
        page.wait_for_selector("#saving[data-state=failed]")
        page.unroute("**/answer/*")
        saved(page)
    assert answers(reviewed, "reviewer-a") == [(1, 0, 1, "")]


def test_what_a_closed_page_left_unsaved_is_sent_later_but_never_over_a_newer_answer(reviewed, new_page):
    with serving(reviewed) as site:
        page = new_page(site.link("reviewer-a", "reply/1"))
        page.route("**/answer/*", lambda route: route.abort())
        page.keyboard.type("11")
        page.wait_for_selector("#saving[data-state=failed]")
        page.goto("about:blank")
        page.unroute("**/answer/*")
        site.post("reviewer-a", "reply/1/answer/1", {"choice": "not met"})

        with page.expect_response("**/answer/2"):
            page.goto(site.link("reviewer-a"))
        assert "a newer one" in page.wait_for_selector("#trouble").inner_text()
        page.wait_for_function("() => localStorage.length === 0")
    assert answers(reviewed, "reviewer-a") == [(1, 0, 0, ""), (1, 1, 1, "")]


def test_a_rating_is_given_by_number_or_slider_and_never_by_default(server, tmp_path, new_page):
    steps = [{"question": f"Step {number}?", "answer": "Reference."} for number in range(3)]
    tasks = write_rows(tmp_path / "t.jsonl", [{"id": "c", "type": "sequential_qa", "case": "A case.", "steps": steps}])
    run = make_run(server, tmp_path / "run", tasks=tasks)
    start(run, reviewers=["reviewer-a"])
    with serving(run) as site:
        page = new_page(site.link("reviewer-a", "reply/1"))
        page.keyboard.press("c")
        page.keyboard.type("No rating yet.")
        saved(page)
        assert not reviews_in(run).labels

        number, slider = page.get_by_label("Rating from 0 to 100"), page.get_by_label("Rating, as a slider")
        number.nth(0).fill("150")
        number.nth(0).press("Enter")
        assert "whole number from 0 to 100" in page.wait_for_selector("#trouble").inner_text()
        number.nth(0).fill("15")
        number.nth(1).fill("40")
        for index in (1, 2):
            page.get_by_label("Cannot tell").nth(index).check()
        slider.nth(2).press("ArrowRight")
        saved(page)
    assert [label.value for label in reviews_in(run).labels] == [15, None, 51]


def test_markup_stays_text_and_arabic_runs_right_to_left_on_a_phone(server, tmp_path, new_page):
    markup = "</textarea><script>document.title = 'ran'</script><img src=x>"
    row = conversation(1, conversation={"messages": [{"role": "user", "content": "أشعر بالوحدة."}]})
    row["rubric_items"][0]["criterion_text"] = markup
    tasks = write_rows(tmp_path / "t.jsonl", [row])
    run = make_run(server, tmp_path / "run", tasks=tasks, reply=f"أنا هنا.\n\n{markup}\n\n{'long' * 100}")
    start(run, reviewers=["<b>a"])
    with serving(run) as site:
        site.post("<b>a", "reply/1/answer/1", {"note": markup})
        page = new_page(site.link("<b>a", "reply/1"), viewport={"width": 340, "height": 700})
    assert page.inner_text("main").count(markup) == 2 and page.locator("textarea").first.input_value() == markup
    assert page.locator("img").count() == 0 and page.text_content(".who") == "<b>a"
    directions = page.eval_on_selector_all(".turn p", "all => all.map(p => getComputedStyle(p).direction)")
    assert directions == ["rtl", "rtl", "ltr", "ltr"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
