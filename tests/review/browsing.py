"""What browser tests ask of a page, and of the database behind it."""

from mindgauge.review.database import Database

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


def saved(page):
    page.wait_for_selector("#saving[data-state=saved]")


def checked(page):
    return page.eval_on_selector_all("input:checked", "inputs => inputs.map(input => input.value)")


def stored(folder, sql):
    with Database.open(folder, read_only=True) as database:
        return [tuple(row) for row in database.rows(sql)]
