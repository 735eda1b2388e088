"""Copies into a run what it does not have to ask for: given replies, or those of the run that it regrades."""

from dataclasses import replace

from mindgauge.models.completions import complete
from mindgauge.models.types import Failure
from mindgauge.records import Reply, ReplyKey
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.database import for_reading
from mindgauge.runs.store.rows import KEY, REPLY, VERDICT_ROW, places
from mindgauge.runs.store.writing import Store


def copy_given(store: Store, plan: Plan) -> None:
    """Safe to repeat: it adds what is missing, and replaces only gaps."""
    with store.transaction():
        for key in plan.given:
            if store.reply(key) is None:
                store.write_reply(key, plan.given[key])
        if plan.parent is not None:
            with for_reading(plan.parent.folder) as parent:
                ids, verdicts_too = {task.id for task in plan.tasks}, bool(plan.manifest.gap_judges)
                of_roles = "" if verdicts_too else "WHERE role <> 'judge'"
                own = set(store.db.execute("SELECT task, variant, sample, step FROM replies WHERE gap ISNULL"))
                store.db.executemany(
                    f"REPLACE INTO replies VALUES (?,?,?,?,{places(REPLY)})",
                    (row for row in parent.execute("SELECT * FROM replies") if row[0] in ids and row[:4] not in own),
                )
                if verdicts_too:
                    # Only with their reply: a verdict says nothing about another reply under the same key.
                    rows = parent.execute("SELECT * FROM verdicts WHERE gap ISNULL")
                    store.db.executemany(
                        f"INSERT OR IGNORE INTO verdicts VALUES ({places(VERDICT_ROW)})",
                        (row for row in rows if row[0] in ids and row[:4] not in own),
                    )
                elif plan.manifest.scripted:
                    _take_off_reasoning(store)
                store.db.execute("DELETE FROM attempts WHERE inherited")
                # In an experiment, the parent may have copied some of its attempts from this run.
                made = {row[:-1] for row in store.db.execute(f"SELECT * FROM attempts {of_roles}")}
                rows = parent.execute(f"SELECT * FROM attempts {of_roles}")
                store.db.executemany(
                    f"INSERT INTO attempts VALUES ({'?,' * 18}1)",
                    (row[:-1] for row in rows if row[2] in ids and row[:-1] not in made),
                )
                rows = parent.execute(f"SELECT * FROM deviations {of_roles}")
                store.db.executemany("INSERT OR IGNORE INTO deviations VALUES (?, ?)", rows)


def _take_off_reasoning(store: Store) -> None:
    """An earlier version knew fewer forms of reasoning, and stored the others as part of the reply."""
    whole = f"SELECT {KEY} FROM replies WHERE outcome IN ('answered', 'truncated') AND reasoning = '' AND text > ''"
    for key in map(ReplyKey._make, store.db.execute(whole).fetchall()):
        reply = store.reply(key)
        assert reply is not None
        now = complete(reply.text, "length" if reply.outcome == "truncated" else "unknown")
        if isinstance(now, Failure):
            store.put_reply(key, Reply("failed", gap=now.gap, detail=now.message))
        elif now.text != reply.text:
            store.put_reply(key, replace(reply, outcome=now.outcome, text=now.text, reasoning=now.reasoning))
