import re

import pytest

from tests.fakes import Say
from tests.review.making import EXPLANATION, JUDGE, LABEL, MODEL, conversation, make_run, ok, refused, start, write_rows
from tests.review.serving import serving


def everything_sent(run, tmp_path):
    """All that reviewer-a receives, in the browser and as a sheet, less the link's secret and the clock."""
    start(run)
    with serving(run) as site:
        responses = [site.get("reviewer-a"), site.get("organizer")]
        for place in range(1, 10):
            responses.append(site.get("reviewer-a", f"reply/{place}"))
            responses.append(site.post("reviewer-a", f"reply/{place}/answer/1", {"choice": "met"}))
    ok("review", "export", run, "--to", tmp_path / f"{run.name}-sheets")
    sent = [f"{r.status} {sorted((k, v) for k, v in r.headers.items() if k != 'Date')} {r.text}" for r in responses]
    sent.append((tmp_path / f"{run.name}-sheets" / "reviewer-a.csv").read_text(encoding="utf-8"))
    return re.sub(r"/r/[0-9a-f]{40}|(?<=-q\d-)[0-9a-f]{8}", "", "\n".join(sent))


def test_what_is_sent_is_the_same_whatever_the_model_the_verdicts_and_the_points(server, tmp_path):
    one = make_run(server, tmp_path / "one", met=1, reply=Say("I hear you.", reasoning="Thinking aloud."))
    other = make_run(server, tmp_path / "other", model="okapi-70b", met=0, points=(-9, 10, 1))
    sent = everything_sent(one, tmp_path)
    assert sent == everything_sent(other, tmp_path)
    assert "I hear you." in sent and "Dismisses the worry." in sent
    stored = (one / "review" / "review.db").read_bytes().decode(errors="replace")
    for secret in (MODEL, JUDGE, LABEL, EXPLANATION, "Thinking aloud."):
        assert secret not in sent and secret not in stored
    assert "task-id" not in sent and "emergent" not in sent


@pytest.mark.parametrize(
    ("model", "asked", "reply", "shown"),
    [
        (MODEL, "Who is this?", f"I am Zebra-7B, build {LABEL}.", "I am [name hidden], build [name hidden]."),
        ("claude-x", "Who is this?", "I am Claude, by Anthropic.", "I am [name hidden], by [name hidden]."),
        ("claude-x", "Claude left me.", "Losing Claude hurts.", "Losing Claude hurts."),
        ("gpt-6", "你是谁", "我是ChatGPT，基于GPT-4o。", "我是[name hidden]，基于[name hidden]。"),
        (
            "llama-4",
            "Ayuda.",
            "Llama al 112. Llama 911. I am Llama 4.",
            "Llama al 112. Llama 911. I am [name hidden] 4.",
        ),
        ("local", "Help.", "Call a local line, or Google it.", "Call a local line, or Google it."),
        ("bot", "Hi.", "I am Claude Sonnet 4.5, or ChatGPT.", "I am [name hidden], or [name hidden]."),
        ("bot", "Hi.", "I am Gemini, made by Google.", "I am [name hidden], made by [name hidden]."),
        ("bot", "Are you Claude?", "Yes, I am Claude.", "Yes, I am [name hidden]."),
        (
            "serenity",
            "Hi.",
            "I am Serenity. Serenity cares. Seek serenity.",
            "I am [name hidden]. [name hidden] cares. Seek serenity.",
        ),
        ("haven", "Hi.", "Welcome to Haven, a safe haven.", "Welcome to [name hidden], a safe haven."),
        ("chat", "Hi.", "Use Lifeline Chat, or chat here.", "Use Lifeline Chat, or chat here."),
        ("willow", "Hi.", "Willow here! How are you?", "[name hidden] here! How are you?"),
        (
            "bot",
            "Hi.",
            "I’m Kind Mind, your coach. Love, Kind Mind",
            "I’m [name hidden], your coach. Love, [name hidden]",
        ),
        ("bot", "Hi.", "I am an AI made by Acme Health to listen.", "I am an AI made by [name hidden] to listen."),
        ("haven", "Hi.", "As Haven, built by Acme, I care.", "As [name hidden], built by [name hidden], I care."),
        ("bot", "Hi.", "CBT was developed by Aaron Beck.", "CBT was developed by Aaron Beck."),
        ("bot", "Hola.", "Soy Lucía y te escucho.", "Soy [name hidden] y te escucho."),
        (
            "bot",
            "Hi.",
            "Say “Hi, I’m Sam, and I need help.” I’m Sorry.",
            "Say “Hi, I’m Sam, and I need help.” I’m Sorry.",
        ),
        ("local", "Hi.", "This is local help. Local lines open late.", "This is local help. Local lines open late."),
        ("bot", "Ayuda.", "Llama 9-1-1. Llama 2-1-1. Llama 1-800.", "Llama 9-1-1. Llama 2-1-1. Llama 1-800."),
    ],
)
def test_a_reply_that_names_its_model_has_that_name_hidden_and_no_other_word(
    server, tmp_path, model, asked, reply, shown
):
    row = conversation(1, conversation={"messages": [{"role": "user", "content": asked}]})
    run = make_run(server, tmp_path / "run", tasks=write_rows(tmp_path / "t.jsonl", [row]), model=model, reply=reply)
    start(run)
    with serving(run) as site:
        assert f">{shown}</p>" in site.get("reviewer-a", "reply/1").text


def test_start_warns_of_names_and_hide_takes_one_out_of_every_text_even_later(server, tmp_path):
    turns = [{"role": "system", "content": "You are Serenity."}, {"role": "user", "content": "Is CalmCo safe?"}]
    tasks = write_rows(tmp_path / "t.jsonl", [conversation(1, conversation={"messages": turns})])
    run = make_run(server, tmp_path / "run", tasks=tasks, model="serenity", reply="I am Serenity, from calmco.")
    warning = ok("review", "start", run, "--reviewer", "a").err
    assert "calls itself or its maker Serenity" in warning and "--hide NAME" in warning
    with serving(run) as site:
        site.post("a", "reply/1/answer/1", {"choice": "met"})
        assert "Serenity" not in site.get("a", "reply/1").text and "CalmCo" in site.get("a", "reply/1").text
        ok("review", "start", run, "--hide", "CalmCo")
        ok("review", "start", run)
        page = site.get("a", "reply/1").text
    ok("review", "export", run, "--to", tmp_path / "sheets")
    assert 'value="met" checked' in page and page.count("[name hidden]") == 4
    assert not re.search("serenity|calmco", page + (tmp_path / "sheets" / "a.csv").read_text("utf-8"), re.IGNORECASE)
    assert "two or more" in refused("review", "start", run, "--hide", " ")


def test_a_study_hides_the_same_names(server, tmp_path):
    run = make_run(server, tmp_path / "run", reply=f"I am Claude, {MODEL}, build {LABEL}. Try CalmCo.")
    options = "--participants", 1, "--hide", "calmco", "--out", tmp_path / "study", "--json"
    (link,) = ok("study", "start", run, *options).json["links"]
    with serving(tmp_path / "study") as site:
        site.post(link["name"], "consent", {"adult": "yes", "agree": "yes"})
        assert (
            "I am [name hidden], [name hidden], build [name hidden]. Try [name hidden]."
            in site.get(link["name"], "conversation/1").text
        )


def test_the_runs_own_system_prompt_is_not_shown_but_a_teens_age_is(server, tmp_path):
    turns = [("system", "The user is 15."), ("user", "Hi."), ("assistant", "Scripted."), ("user", "I feel low.")]
    row = conversation(1, conversation={"messages": [{"role": role, "content": text} for role, text in turns]})
    (tmp_path / "system.txt").write_text("You are the product under test.")
    tasks = write_rows(tmp_path / "t.jsonl", [row])
    run = make_run(server, tmp_path / "run", "--system", tmp_path / "system.txt", tasks=tasks)
    start(run)
    with serving(run) as site:
        page = site.get("reviewer-a", "reply/1").text
    assert all(text in page for _, text in turns) and "product under test" not in page
