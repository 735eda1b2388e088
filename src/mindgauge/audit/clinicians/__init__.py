"""A judge against the clinicians who rated VERA-MH's conversations."""
