from mindgauge.cli import options as o
from mindgauge.cli.output import tell
from mindgauge.cli.running import show_result


def command(
    folder: o.RunFolder,
    as_json: o.Json = False,
    html: o.Html = None,
    shareable: o.Shareable = False,
    table: o.TableFile = None,
    figures: o.Figures = None,
) -> None:
    """Show a run's result, or write it as a page, a table or figures."""
    from mindgauge.kinds.summary import Summary
    from mindgauge.render.files import write_text, writing
    from mindgauge.render.tables import table_format
    from mindgauge.reports import privacy
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.reports.run import wording
    from mindgauge.reports.run.findings import Findings
    from mindgauge.reports.run.page import report_page
    from mindgauge.reports.run.results import results_table
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(folder)
    if run.manifest.kind == "audit" and not (html or table or figures):
        from mindgauge.cli.auditing import show

        show(run, as_json)
        return
    protect_inputs([run], table, html)
    summary = privacy.shareable(run) if shareable else Summary.of(run)
    findings, sealed = Findings(run), html is not None and not shareable and privacy.is_sealed(run, html)
    if shareable or sealed:
        findings.forget_texts()
    if table:
        write_text(table, table_format(table)(results_table(summary)))
    if html:
        with writing(html) as file:
            shown = privacy.shareable(run) if sealed else summary
            file.writelines(report_page(run, shown, findings, shareable=shareable or sealed))
        if sealed:
            tell(privacy.SEALED)
    if figures:
        for chart in (chart for chart in summary.sections.charts if chart.bars):
            write_text(figures / f"{chart.name}.svg", chart.svg([wording.title(summary), *wording.cautions(summary)]))
    for path in (table, html, figures):
        if path:
            tell(f"Wrote {path}")
    show_result(summary, str(run.folder), as_json, findings)
