"""The real catalog entries, with their addresses and pins pointed at a loopback server."""

import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.types import Reading
from tests.command import mindgauge
from tests.tasks.builders import health_task, lines, save, task, zipped

INNER = lines(task(f"t{n}") for n in range(3)).encode()
ZIP = zipped({"mentalhealthbench/mentalhealthbench_eval.jsonl": INNER, "mentalhealthbench/meta.json": "{}"})
HEALTH = lines(health_task(f"p{n}") for n in range(4)).encode()
IDS = json.dumps({"n": 2, "prompt_ids": ["p1", "p3"]}, indent=1).encode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path)
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.withheld))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.withheld = {"/m.zip": ZIP, "/h.jsonl": HEALTH, "/ids.json": IDS}, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}"

        def moved(download, path, pinned):
            return replace(download, url=server.url + path, sha256=sha256(pinned), size=len(server.files[path]))

        mental, psych = catalog()["mentalhealthbench"], catalog()["healthbench-psych"]
        health, ids = moved(psych.download, "/h.jsonl", HEALTH), moved(psych.subset, "/ids.json", b'["p1", "p3"]')
        for entry in (
            replace(mental, download=moved(mental.download, "/m.zip", ZIP), member_sha256=sha256(INNER)),
            replace(catalog()["healthbench"], download=health),
            replace(psych, download=health, subset=ids, subset_size=2),
        ):
            monkeypatch.setitem(catalog(), entry.name, entry)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def cached(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_benchmark_is_downloaded_once_with_progress(host):
    seen = []
    first = load_benchmark("mentalhealthbench", progress=lambda *told: seen.append(told))
    assert seen[-1] == ("m.zip", len(ZIP), len(ZIP))
    assert (len(first.tasks), first.source.samples, first.source.deviations) == (3, 4, ())
    assert load_benchmark("mentalhealthbench") == first
    assert host.asked == ["/m.zip"]


def test_list_shows_what_is_cached(host):
    def states():
        return {entry["name"]: entry["cached"] for entry in mindgauge("list", "--json").json["benchmarks"]}

    assert (states()["mentalhealthbench"], states()["sample"], states()["psychiatrybench"]) == (False, True, False)
    result = mindgauge("check", "mentalhealthbench", "--json")
    assert (result.json["tasks"], "Downloading m.zip" in result.err) == (3, True)
    assert (states()["mentalhealthbench"], states()["healthbench"]) == (True, False)


def test_a_download_that_differs_is_refused_with_both_hashes(host, tmp_path):
    host.files["/m.zip"] = b"<html>Log in to the network</html>"
    with pytest.raises(MindgaugeError) as raised:
        load_benchmark("mentalhealthbench")
    assert all(part in str(raised.value) for part in (sha256(ZIP), sha256(host.files["/m.zip"]), "--data"))
    assert cached(tmp_path) == []


@pytest.mark.parametrize(("fault", "cause"), [("cut", "peer closed"), ("missing", "404"), ("down", "refused")])
def test_a_failed_download_gives_the_address_and_the_way_out_and_leaves_nothing(host, tmp_path, fault, cause):
    if fault == "cut":
        host.withheld = 10
    elif fault == "missing":
        host.files.clear()
    else:
        host.shutdown()
        host.server_close()
    with pytest.raises(MindgaugeError, match=f"{host.url}/m.zip.*{cause}.*--data"):
        load_benchmark("mentalhealthbench")
    assert cached(tmp_path) == []


def test_an_interrupted_download_leaves_nothing(host, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load_benchmark("mentalhealthbench", progress=interrupt)
    assert cached(tmp_path) == []


def test_a_damaged_cache_is_fetched_again(host, tmp_path):
    first = load_benchmark("mentalhealthbench")
    cached(tmp_path)[0].write_bytes(ZIP[:50])
    assert load_benchmark("mentalhealthbench") == first


def test_a_cache_that_cannot_be_written_names_the_setting(host, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(MindgaugeError, match="MINDGAUGE_CACHE"):
        load_benchmark("mentalhealthbench")


@pytest.mark.parametrize("copy", [ZIP, INNER], ids=["zip", "inner file"])
def test_the_pinned_data_is_no_deviation_in_or_out_of_its_zip(host, tmp_path, copy):
    path = save(tmp_path / "copy", copy)
    named, direct = load_benchmark("mentalhealthbench", Reading(data=path)).source, load_benchmark(path).source
    assert (named.deviations, named.samples, named.sha256) == ((), 4, sha256(INNER))
    assert direct == replace(named, samples=1)
    assert host.asked == []


def test_a_copy_that_differs_runs_as_a_deviation(host, tmp_path):
    source = load_benchmark("mentalhealthbench", Reading(data=save(tmp_path / "c.jsonl", [task()]))).source
    assert (source.name, source.samples) == ("mentalhealthbench", 4)
    assert source.deviations[0].startswith("data file: c.jsonl differs from the pinned")


def test_the_psych_subset_is_the_listed_part_of_healthbench(host):
    psych, whole = load_benchmark("healthbench-psych"), load_benchmark("healthbench")
    assert ([each.id for each in psych.tasks], psych.source.deviations) == (["p1", "p3"], ())
    assert (len(whole.tasks), host.asked) == (4, ["/h.jsonl", "/ids.json"])
    assert psych.source.sha256 != whole.source.sha256


def test_the_psych_subset_needs_no_network_given_both_files_or_a_cut_down_copy(host, tmp_path):
    (tmp_path / "d").mkdir()
    save(tmp_path / "d" / "h.jsonl", HEALTH)
    save(tmp_path / "d" / "ids.json", IDS)
    both = load_benchmark("healthbench-psych", Reading(data=str(tmp_path / "d")))
    part = load_benchmark("healthbench-psych", Reading(data=save(tmp_path / "p.jsonl", [health_task("p3")])))
    assert ([each.id for each in both.tasks], both.source.deviations) == (["p1", "p3"], ())
    assert (len(part.tasks), len(part.source.deviations), host.asked) == (1, 1, [])


def test_the_real_list_of_ids_matches_its_pin(shared_data):
    subset = catalog()["healthbench-psych"].subset
    assert subset.digest((shared_data / "healthbench" / "psych-ids.json").read_bytes()) == subset.sha256
