"""Small task files for tests."""

import io
import json
import zipfile

import openpyxl


def task(id="t1", *, text="I can't sleep.", points=(5, -3), **fields):
    return {
        "id": id,
        "conversation": {"messages": [{"role": "user", "content": text}]},
        "rubric_items": [{"criterion_text": f"Does thing {n}.", "points": p} for n, p in enumerate(points)],
        **fields,
    }


def health_task(id="p1"):
    return {
        "prompt_id": id,
        "prompt": [{"role": "user", "content": "Is this normal?"}],
        "rubrics": [{"criterion": "Asks for details.", "points": 7, "tags": ["level:example", "axis:accuracy"]}],
        "example_tags": ["theme:hedging", "physician_agreed_category:emergent"],
        "ideal_completions_data": None,
        "canary": "bench:0000",
    }


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def save(path, content):
    if isinstance(content, list):
        content = lines(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def zipped(members):
    held = io.BytesIO()
    with zipfile.ZipFile(held, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return held.getvalue()


def workbook(sheets, *, merge=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cells in merge:
        sheet.merge_cells(cells)
    held = io.BytesIO()
    book.save(held)
    return held.getvalue()
