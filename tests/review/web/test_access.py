"""Every access rule, against a server of the test's own on loopback. Other hosts appear in headers only."""

import re
import socket

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.review.grading.pages import WORK as GRADING
from mindgauge.review.rubrics.pages import WORK as RUBRICS
from mindgauge.review.web.address import Address, choose_address
from tests.review.making import conversation, ok, refused, reviews_in, start, write_rows
from tests.review.serving import serving

ANSWER = ("reviewer-a", "reply/1/answer/1", {"choice": "met"})
PUBLIC = "https://review.example.org"


@pytest.fixture
def site(reviewed):
    with serving(reviewed) as site:
        yield site


@pytest.mark.parametrize("work", [GRADING, RUBRICS], ids=["grading", "rubrics"])
def test_no_page_or_action_can_be_reached_without_a_link_of_the_right_role(work, reviewed, tmp_path):
    folder = reviewed
    if work is RUBRICS:
        folder, tasks = tmp_path / "rubrics", write_rows(tmp_path / "tasks.jsonl", [conversation(1)])
        ok("review", "rubrics", tasks, "--expert", "reviewer-a:en", "--out", folder)
    with serving(folder) as site:
        base, (file,) = site.bases["reviewer-a"], folder.rglob("review.db")
        before, nothing = file.read_bytes(), site.request("GET", "/")
        assert nothing.status == 404
        for route in work.routes:
            path = re.sub(r"\{\w+\}", "1", route.path)
            others = ["", "/r/", "/r/" + "0" * 40, "/r/%C3%A9", base[:-1], base + "0", "/r/reviewer-a"]
            for wrong in others + ([site.bases["organizer"]] if path else []):
                assert site.request(route.method, f"{wrong}/{path}").status == 404, (wrong, path)
        assert site.request("GET", base[:-1] + "/").text == nothing.text
        assert site.request("GET", f"{base}/review.db").status == 404
        assert file.read_bytes() == before


def test_a_link_works_without_its_closing_slash(site):
    assert "Your replies" in site.request("GET", site.bases["reviewer-a"]).text


def test_a_reviewer_never_sees_anothers_answers_or_link(site):
    def pages():
        return [site.get("reviewer-b", path).text for path in ["", *(f"reply/{n}" for n in range(1, 13))]]

    before = pages()
    for place in range(1, 13):
        assert site.post("reviewer-a", f"reply/{place}/answer/1", {"choice": "met", "note": "Private."}).status == 200
    site.post("reviewer-a", "reply/2/skip")
    assert pages() == before
    assert not any("reviewer-a" in page or site.bases["reviewer-a"] in page for page in before)
    overview = site.get("organizer").text
    assert "reviewer-a" in overview and "Private." not in overview and site.bases["reviewer-a"] not in overview


def test_an_answer_always_belongs_to_the_holder_of_the_link(site, reviewed):
    site.post(*ANSWER)
    site.post("reviewer-b", "reply/1/answer/1?reviewer=2", {"choice": "not met", "reviewer": "2", "name": "reviewer-a"})
    assert [(label.rater, label.value) for label in reviews_in(reviewed).labels] == [
        ("reviewer-a", 1),
        ("reviewer-b", 0),
    ]


def test_a_reviewer_reaches_only_the_replies_assigned_to_them(plain_run):
    start(plain_run, "--overlap", 0)
    with serving(plain_run) as site:
        assert site.get("reviewer-a", "reply/6").status == 200
        for place in ("7", "0", "-1", "task-id-1", "9" * 30, "%D9%A1"):
            assert site.get("reviewer-a", f"reply/{place}").status == 404
            assert site.post("reviewer-a", f"reply/{place}/answer/1", {"choice": "met"}).status == 404
        assert site.post("reviewer-a", "reply/1/answer/4", {"choice": "met"}).status == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_post_from_another_site_is_refused_even_with_the_link(site, reviewed, headers):
    assert site.post(*ANSWER, headers=headers).status == 403
    assert not reviews_in(reviewed).labels
    own = {"Origin": f"http://127.0.0.1:{site.port}", "Sec-Fetch-Site": "same-origin"}
    assert site.post(*ANSWER, headers=own).status == 200


def test_a_link_opens_from_a_mail_page_and_opening_changes_nothing(site, reviewed):
    assert site.get("reviewer-a", headers={"Sec-Fetch-Site": "cross-site"}).status == 200
    assert site.get("reviewer-a", "reply/1/skip").status == 404
    assert not reviews_in(reviewed).skips


def test_a_foreign_host_header_is_refused_even_with_the_link(site, reviewed):
    for host in ("elsewhere.example", "localhost.elsewhere.example", "elsewhere.example@localhost", "", "[", "a:b"):
        headers = {"Host": host, "X-Forwarded-Host": "localhost"}
        assert site.get("reviewer-a", headers=headers).status in (400, 403), host
        assert site.post(*ANSWER, headers=headers).status in (400, 403), host
    assert not reviews_in(reviewed).labels
    for host in (f"localhost:{site.port}", "[::1]:9000"):
        assert site.get("reviewer-a", headers={"Host": host}).status == 200


def test_behind_a_proxy_only_the_public_address_is_added(reviewed):
    with serving(reviewed, PUBLIC) as site:
        # A proxy may pass the browser's Host on, or send its own.
        assert site.post(*ANSWER, headers={"Host": "review.example.org", "Origin": PUBLIC}).status == 200
        assert site.post(*ANSWER, headers={"Origin": PUBLIC}).status == 200
        for origin in ("http://review.example.org", PUBLIC + ".elsewhere.example"):
            assert site.post(*ANSWER, headers={"Host": "review.example.org", "Origin": origin}).status == 403
        assert site.get("reviewer-a", headers={"Host": "other.example.org"}).status == 403


def test_links_carry_the_public_address_until_it_is_forgotten(plain_run):
    links = start(plain_run, "--public-url", "https://Review.example.org:443/")["links"]
    assert all(re.fullmatch(PUBLIC + "/r/[0-9a-f]{40}/", link["link"]) for link in links)
    assert len({link["link"] for link in links}) == 3
    assert start(plain_run)["links"] == links
    assert start(plain_run, "--public-url", "")["links"][0]["link"].startswith("http://127.0.0.1:8377/r/")


@pytest.mark.parametrize("url", ["review.example.org", PUBLIC + "/app", "https://a:b@example.org", "https://["])
def test_a_public_address_that_would_make_broken_links_is_refused(url):
    with pytest.raises(MindgaugeError, match="--public-url"):
        choose_address(Address(), "127.0.0.1", None, url)


def test_listening_on_every_address_needs_a_public_one():
    with pytest.raises(MindgaugeError, match="--public-url"):
        choose_address(Address(), "0.0.0.0", None, None)


def test_a_port_in_use_is_explained(reviewed):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in refused("review", "serve", reviewed, "--port", taken.getsockname()[1])


def test_a_renewed_or_removed_link_stops_working_at_once_and_the_answers_stay(site, reviewed):
    site.post(*ANSWER)
    links = ok("review", "people", reviewed, "--renew", "reviewer-a", "--remove", "reviewer-b", "--json").json["links"]
    assert [site.get(name).status for name in ("reviewer-a", "reviewer-b", "organizer")] == [404, 404, 200]
    assert [link["name"] for link in links] == ["organizer", "reviewer-a"]
    site.bases["reviewer-a"] = "/r/" + links[1]["link"].split("/")[-2]
    assert 'value="met" checked' in site.get("reviewer-a", "reply/1").text


def test_pages_are_not_cached_framed_or_allowed_to_load_anything(site):
    for response in (site.get("reviewer-a", "reply/1"), site.request("GET", "/")):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert (response.headers["Cache-Control"], response.headers["Referrer-Policy"]) == ("no-store", "same-origin")
        assert "Set-Cookie" not in response.headers


def test_a_post_that_cannot_be_read_leaves_the_saved_answer(site, reviewed):
    site.post(*ANSWER)
    name, path, _ = ANSWER
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert site.post(name, path, {"choice": "perhaps"}).status == 400
    assert site.post(name, path, {"choice": "not met", "note": "x" * 4001}).status == 400
    assert site.post(name, path, {"note": "x" * 300_000}).status == 413
    assert site.request("POST", f"{site.bases[name]}/{path}", b"note=\xff", form).status == 400
    assert site.request("POST", f"{site.bases[name]}/{path}", b"{}", {"Content-Type": "application/json"}).status == 400
    assert [label.value for label in reviews_in(reviewed).labels] == [1]
