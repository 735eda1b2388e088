"""Results for people: terminal, HTML, exports, comparison and the release gate."""
