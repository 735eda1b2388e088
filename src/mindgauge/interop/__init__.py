"""mindgauge inside other tools."""
