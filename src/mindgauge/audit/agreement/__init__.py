"""Agreement between the raters of any table of ratings."""
