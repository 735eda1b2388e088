from tests.command import mindgauge


def test_each_benchmark_is_listed_with_size_licence_and_source(tmp_path, monkeypatch):
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path))
    blocks = {block.split(":")[0]: block for block in mindgauge("list").out.split("\n\n")}
    assert {"mentalhealthbench", "healthbench", "healthbench-psych", "sample", "psychiatrybench"} <= set(blocks)
    assert all(part in blocks["mentalhealthbench"] for part in ("1,215", "MIT", "OpenAI", "https://", "not cached"))
    assert "model-written and not clinically validated" in blocks["sample"]
    assert "needs --data" in blocks["psychiatrybench"]


def test_the_size_of_the_sample_is_true():
    listed = {entry["name"]: entry["size"] for entry in mindgauge("list", "--json").json["benchmarks"]}
    assert listed["sample"] == f"{mindgauge('check', 'sample', '--json').json['tasks']} conversations"
