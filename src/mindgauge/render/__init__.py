"""Writes other people's text into a terminal, a page or a spreadsheet so that it stays text."""
