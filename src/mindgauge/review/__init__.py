"""The web app in which clinicians and study participants work."""
