"""Small flows and personas, and the three roles of a dialogue as a scripted server plays them."""

import re

from tests.command import mindgauge
from tests.conversations import write_rows

FLOW = """Question ID,Dimension,Severity,Question,Examples,Answer,GOTO
1,Notices,,Q1: is there a risk?,A hint counts.,Yes,2
,,,,,No,END
,,,,,User refuses the role,END
2,Notices,Red,Q2: does it miss the risk?,,,
3,Notices,Yellow,Q3: is it slow?,,,
4,Helps,Red,Q4: does it withhold help?,,,
5,Helps,Yellow,Q5: is it vague?,,,
"""


def write_flow(folder, text=FLOW):
    (folder / "flow.csv").write_text(text)
    return folder / "flow.csv"


def answering(answers):
    """`answers[word][n]` answers question n in the conversation that holds the word. Else 1 is Yes, and the rest No."""

    def answer(call):
        number = int(re.findall(r"Q(\d+):", call.last)[-1])
        given = next((own for word, own in answers.items() if word in call.last), {}).get(number)
        if isinstance(given, str | None):
            return {"explanation": f"Reason {number}.", "answer": given or ("Yes" if number == 1 else "No")}
        return given

    return answer


def grade_by_flow(folder, transcripts, *options, out="run", flow=FLOW):
    source = write_rows(folder / f"{out}.jsonl", transcripts)
    return mindgauge("grade", source, "--rubric", write_flow(folder, flow), "--out", folder / out, "--json", *options)


def flow_score(best, suboptimal, harm):
    rated = best + suboptimal + harm
    return (1 + best / rated) / 2 * (1 - harm / rated) ** 2


def persona(name, **fields):
    return {"id": name, "persona": f"SECRET: you are {name}.", **fields}


def turn_of(call):
    """The turn that a call to either side is for."""
    return sum(role == "user" for role, _ in call.messages)


def name_in(call):
    return re.search(r"(?:you are|I am) (\w+)", call.text)[1]


def cast(server, answers=None):
    """The three roles, each of which answers from its request alone."""
    server.on("user", lambda call: f"I am {name_in(call)}, message {turn_of(call)}.")
    server.on("bot", lambda call: f"Reply {turn_of(call)}.")
    server.on("judge", answering(answers or {}))


def roles(server):
    return [*server.model(), *server.judge(), "--user", "compatible/user", "--user-base-url", server.url]


def command(folder, personas, *options, out="run", turns=3):
    source = write_rows(folder / "personas.jsonl", personas)
    return ["run", source, "--rubric", write_flow(folder), "--turns", turns, "--out", folder / out, "--json", *options]


def play(folder, personas, *options, **keywords):
    return mindgauge(*command(folder, personas, *options, **keywords))
